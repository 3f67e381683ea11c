//! A PDF's text.

use crate::support::*;

/// A PDF with a page for each content stream. `/F` is Helvetica with `fi` at code 1, `/C` a Chinese font that is
/// not embedded, and `/Again` a form that draws itself.
pub fn pdf(pages: &[&str]) -> String {
    const SHARED: usize = 5;
    let kids: Vec<_> = (0..pages.len()).map(|page| format!("{} 0 R", SHARED + 1 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{}]/Count {}>>", kids.join(" "), pages.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[1/fi]>>>>".into(),
        "<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font\
         /Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>\
         /FontDescriptor<</Type/FontDescriptor/FontName/STSong-Light/Flags 6>>>>]>>"
            .into(),
        "<</Subtype/Form/BBox[0 0 9 9]/Length 9/Resources<</XObject<</Again 5 0 R>>>>>>stream\n/Again Do\nendstream"
            .into(),
    ];
    for content in pages {
        let resources = "<</Font<</F 3 0 R/C 4 0 R/Bad<</Type/Font/Subtype/Nonsense>>>>/XObject<</Again 5 0 R>>>>";
        let stream = objects.len() + 2;
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 400]/Contents {stream} 0 R/Resources{resources}>>"
        ));
        objects.push(format!("<</Length {}>>stream\n{content}\nendstream", content.len()));
    }
    let size = objects.len() + 1;
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {size}\n0000000000 65535 f \n");
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len())
}

fn read(pages: &[&str], more: Value) -> Outcome {
    let call = json!({ "url": Server::serving("application/pdf", pdf(pages)).url("/"), "format": "markdown" });
    Home::new().agent().call(merged(&call, more))
}

#[test]
fn find_sees_through_ligatures_and_broken_words() {
    let page = r"BT /F 12 Tf 9 300 Td (The con\001g, and the con-) Tj 0 -14 Td (fig again) Tj ET";
    assert_eq!(read(&[page], json!({ "find": "config" })).ok()["matches"], 2);
}

#[test]
fn chinese_needs_no_embedded_font() {
    assert_eq!(read(&["BT /C 12 Tf 9 300 Td <4E2D6587> Tj ET"], json!({})).body(), "中文");
}

#[test]
fn an_invoices_amounts_stay_beside_their_labels() {
    let cell = |x, y, text| format!("BT /F 12 Tf {x} {y} Td ({text}) Tj ET ");
    let by_columns = [cell(9, 300, "Net"), cell(9, 286, "Tax"), cell(200, 300, "100"), cell(200, 286, "19")];
    assert_eq!(read(&[&by_columns.concat()], json!({})).body(), "Net\t100\nTax\t19");
}

#[test]
fn a_bad_font_costs_only_its_page() {
    let pages = ["F", "Bad", "F"].map(|font| format!("BT /{font} 12 Tf 9 300 Td (Set in {font}) Tj ET"));
    let result = read(&pages.each_ref().map(String::as_str), json!({})).warns("page 2)");
    assert_eq!(result["body"].as_str().unwrap().matches("Set in F").count(), 2);
}
