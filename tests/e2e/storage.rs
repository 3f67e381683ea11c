//! The database: old formats open whole, and a damaged file is never overwritten.

use std::fs;

use crate::support::*;

#[test]
fn a_corrupt_database_is_set_aside_whole() {
    let (home, damage) = (Home::new(), noise(20_000));
    home.write("state/state.db", &damage);
    home.agent().session("main");
    let aside = fs::read_dir(&home.state)
        .unwrap()
        .map(Result::unwrap)
        .find(|file| file.file_name().to_string_lossy().contains(".corrupt-"));
    assert!(fs::read(aside.unwrap().path()).unwrap() == damage);
}

#[test]
#[cfg(unix)]
fn a_deleted_state_folder_acknowledges_nothing_and_is_made_again() {
    let home = Home::new();
    let mut agent = home.agent();
    fs::remove_dir_all(&home.state).unwrap();
    let create = json!({ "action": "session_create", "session_id": "main" });
    agent.call(create.clone()).fails("file", "deleted");
    eventually(|| !agent.call(create.clone()).failed);
    assert_eq!(home.json("sessions").as_array().unwrap().len(), 1);
}
