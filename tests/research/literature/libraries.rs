use std::process::Command;

use super::*;

const JSON_LINES: &str = r#"{"id": "KEY1", "title": "Operator splitting, für alle", "abstract": "It costs 5% & works.", "year": 2019, "doi": "https://doi.org/10.1000/ABC", "authors": ["Jörg Müller", "Ann Lee"], "venue": "Numerics"}
{"id": "KEY2", "title": "Splitting the operator again", "year": "2021"}
"#;
const BIBTEX: &str = r#"% Exported
@article{KEY1,
	title = {Operator {splitting}, f{\"u}r alle},
	doi = {10.1000/ABC},
	abstract = {It costs 5\% \&
	  works.},
	journal = {Numerics},
	author = {M{\"u}ller, Jörg and Lee, Ann},
	month = mar,
	year = {2019},
}
@online{KEY2, TITLE = "Splitting the operator again", date = {2021-05-02}}
"#;
const RIS: &str = "TY  - JOUR\nID  - KEY1\nTI  - Operator splitting, für alle\nAU  - Müller, Jörg\nAU  - Lee, Ann\nT2  - Numerics\n\
    AB  - It costs 5% &\nworks.\nDA  - 2019/03//\nDO  - 10.1000/ABC\nER  - \n\nTY  - GEN\nID  - KEY2\nT1  - Splitting the operator again\nPY  - 2021\nER  -\n";
const CSV: &str = "\"Key\",\"Item Type\",\"Publication Year\",\"Author\",\"Title\",\"Publication Title\",\"DOI\",\"Abstract Note\",\"Date Added\"\n\
    KEY1,journalArticle,2019,\"Müller, Jörg; Lee, Ann\",\"Operator splitting, für alle\",Numerics,10.1000/ABC,\"It costs 5% &\nworks.\",2024-01-01\n\
    KEY2,preprint,2021,,Splitting the operator again,,,,2024-01-01\n";
const SPREADSHEET: &str = "My library;;\n\nKEY;year;AUTHORS;title;Journal;doi;abstract;title\n\
    KEY1;2019;\"Müller, Jörg; Lee, Ann\";Operator splitting, für alle;Numerics;doi:10.1000/abc;It costs 5% & works.;ignored\n\
    ;;;;;;;\nKEY2;2021;;Splitting the operator again\n";
const CSL: &str = r#"[{"id": "KEY1", "title": "Operator splitting, <i>für</i> alle", "abstract": "It costs 5% &amp; works.", "DOI": "10.1000/ABC",
    "container-title": "Numerics", "issued": {"date-parts": [["2019", 3]]},
    "author": [{"family": "Müller", "given": "Jörg"}, {"family": "Lee", "given": "Ann"}]},
    {"id": "KEY2", "title": "Splitting the operator again", "issued": {"date-parts": [[2021]]}}]"#;
pub const FORMATS: [(&str, &str); 6] = [
    ("a.jsonl", JSON_LINES),
    ("a.bib", BIBTEX),
    ("a.ris", RIS),
    ("a.csv", CSV),
    ("B.CSV", SPREADSHEET),
    ("a.json", CSL),
];

fn scout(name: &str) -> [&str; 5] {
    ["scout", "--topic", TOPIC, "--corpus", name]
}

#[test]
fn every_format_gives_the_same_papers_however_it_was_saved() {
    let user = User::new();
    user.write("library.jsonl", JSON_LINES);
    let expected = user.json(&scout("library.jsonl"));
    let first = paper(&expected, "KEY1");
    assert_eq!(
        [&first["title"], &first["abstract"], &first["doi"]],
        ["Operator splitting, für alle", "It costs 5% & works.", "10.1000/abc"]
    );
    assert_eq!((&first["authors"], &first["year"]), (&json!(["Jörg Müller", "Ann Lee"]), &json!(2019)));

    for (name, content) in FORMATS {
        let windows = format!("\u{feff}{}", content.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [content.into(), content.replace('\n', "\r").into(), windows.into_bytes(), utf16] {
            user.write(name, bytes);
            assert_eq!(listed(&user.json(&scout(name))), listed(&expected), "{name}");
        }
    }
    assert!(Command::new("gzip").arg(user.path("library.jsonl")).status().unwrap().success());
    assert_eq!(listed(&user.json(&scout("library.jsonl.gz"))), listed(&expected));
}

#[test]
fn the_scouts_own_output_is_a_library() {
    let user = user();
    let outcome = user.json(&with(&SCOUT, &["--output", "found.json"]));
    assert_eq!(ids(&user.json(&scout("found.json"))).len(), ids(&outcome).len());
}

#[test]
fn a_bad_library_is_refused_with_its_cause() {
    let user = User::new();
    let cases: [(&str, &[u8], &str); 10] = [
        ("empty.bib", b"", "holds no record"),
        ("a.jsonl", b"{\"title\": \"x\"}\n{\"title\": \n", "line 3"),
        ("b.jsonl", b"{\"id\": 1, \"title\": \"x\"}\n{\"id\": 1, \"title\": \"y\"}", "is given to both"),
        ("c.jsonl", b"{\"name\": \"x\"}", "has a title"),
        ("a.bib", b"\n@article{key, title = {never closed}", "line 2"),
        ("a.csv", b"Name,Year\nx,2020\n", "Title column"),
        ("b.csv", b"Title,Year\nfine,2020\nsplit, badly,2020\n", "line 3"),
        ("c.csv", b"Title\ncaf\xe9\n", "save it as UTF-8"),
        ("a.ris", b"just prose", "not RIS"),
        ("a.docx", b"PK", "must end in"),
    ];
    for (name, content, cause) in cases {
        user.write(name, content);
        let error = user.error(&scout(name));
        assert!(error.contains(name) && error.contains(cause), "{name}: {error}");
    }
    assert!(user.error(&scout("missing.bib")).contains("missing.bib"));
}

#[test]
fn a_library_past_the_limit_is_refused() {
    let user = User::new();
    user.write("huge.csv", format!("Title\n{}", "x\n".repeat(250_001)));
    assert!(user.error(&scout("huge.csv")).contains("more than 250000 papers"));
    user.write("huge.json", format!("[{}{{}}]", "{},".repeat(250_000)));
    assert!(user.error(&scout("huge.json")).contains("more than 250000 papers"));
    user.write("long.json", json!({"title": "x".repeat(4 << 20)}).to_string());
    assert!(user.error(&scout("long.json")).contains("record 1 is longer than 4 MiB"));
    assert!(user.error(&scout("/dev/null")).contains("neither a file nor a folder"));
}

#[test]
fn bibtex_that_would_overflow_the_stack_or_fill_the_memory_is_refused() {
    let user = User::new();
    let doubling: String = (1..60).map(|level| format!("@string{{s{level} = s{0} # s{0}}}\n", level - 1)).collect();
    for (content, cause) in [
        ("@string{a = b}\n@string{b = a}\n@article{key, title = a}".into(), "100 deep at line 3"),
        (format!("@article{{key, title = {{{}{}}}}}", r"\emph{".repeat(100_000), "}".repeat(100_000)), "100 deep"),
        (format!("@string{{s0 = {{x}}}}\n{doubling}@article{{key, title = s59}}"), "grow without bound"),
    ] {
        user.write("a.bib", content);
        let error = user.error(&scout("a.bib"));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_paper_inherits_from_its_volume_even_if_they_refer_to_each_other() {
    let user = User::new();
    user.write(
        "a.bib",
        "@string{workshop = {Numerics}}
         @inproceedings{part, title = {Operator splitting}, author = {Lee, Ann}, crossref = {whole}}
         @proceedings{whole, title = workshop # { 12}, author = {Doe, Jo}, year = 2019, crossref = {part}}",
    );
    let outcome = user.json(&scout("a.bib"));
    let part = paper(&outcome, "part");
    assert_eq!(json!([part["venue"], part["year"], part["authors"]]), json!(["Numerics 12", 2019, ["Ann Lee"]]));
}

#[test]
fn very_many_records_of_one_paper_become_one() {
    let copy = |number| json!({"id": number, "title": TOPIC, "doi": "10.1000/one", "pdf_url": "same"});
    let outcome = user_with(&(0..100_000).map(copy).collect::<Vec<_>>()).json(&SCOUT);
    let [merged] = &listed(&outcome)[..] else { panic!("{:?}", ids(&outcome)) };
    assert_eq!((merged["other_ids"].as_array().unwrap().len(), &merged["pdf_urls"]), (99_999, &json!(["same"])));
}

#[test]
fn a_long_line_without_spaces_is_quoted_truly() {
    let paper = |(id, r#abstract)| json!({"id": id, "title": TOPIC, "abstract": r#abstract});
    let user = user_with(&[("stops", "算子分裂很快。".repeat(100)), ("none", "分".repeat(500))].map(paper));
    user.json(&SCOUT);
    let concerns = user.last_session()["concerns"].to_string();
    assert!(!concerns.contains("quotes words"), "{concerns}");
}
