//! `profile_list`.

use serde::Serialize;

use super::Action;
use crate::error::Result;
use crate::profile::ListedProfile;
use crate::reply::Output;
use crate::tool::arguments::NoArguments;
use crate::tool::definition::Context;

pub struct ListProfiles;

#[derive(Serialize)]
struct Listing {
    profiles: Vec<ListedProfile>,
}

impl Action for ListProfiles {
    const NAMES: &[(&str, ())] = &[("profile_list", ())];
    type Variant = ();
    type Arguments = NoArguments;

    fn new((): (), _: NoArguments) -> Result<Self> {
        Ok(Self)
    }

    async fn perform(self, context: &Context) -> Result<Output> {
        Ok(Output::new(&Listing { profiles: context.call.list_profiles().await? }))
    }
}
