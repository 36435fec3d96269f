//! Words as the keyword search sees them.

use std::sync::LazyLock;

use foldhash::HashSet;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const STOP_WORDS: &str = "a about above after again against all also among an and any are as at be because been before \
    being between both but by can could did do does during each either for from further had has have having here how \
    however i if in into is it its itself may might more most much must no nor not of on once only or other our out over \
    own s same should so some such t than that the their them then there these they this those through thus to too under \
    until up upon us very via vs was we were what when where whether which while who whom why will with within without \
    would yet you your";

/// The words of any abstract, which name no subject.
const FILLER: &str = "aim aims approach approaches background based case compared conclusion conclusions demonstrate different \
    et al existing findings first found high however important including introduce large many method methods mean new novel number \
    objective one paper present presented presents propose proposed provide purpose recent respectively result results several show \
    shown shows significant significantly state art studies study three two use used using various well work years";

/// Lower case without accents.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfd().filter(|&letter| !is_combining_mark(letter)).flat_map(char::to_lowercase).collect()
}

/// Chinese and Japanese put no spaces between words, so each ideograph counts as one.
pub fn is_ideograph(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}')
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.split(|letter: char| !letter.is_alphanumeric());
    runs.flat_map(|run| run.split_inclusive(is_ideograph))
}

pub fn is_stop_word(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    SET.contains(word)
}

/// Whether a folded word could be part of a theme's name or of a search.
pub fn names_a_subject(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split_whitespace().collect());
    word.len() > 1 && word.contains(char::is_alphabetic) && !is_stop_word(word) && !SET.contains(word)
}

/// The stem of a folded word. British spellings share theirs with the American.
pub fn stem(word: &str) -> String {
    const SPELLINGS: [(&str, &str); 8] = [
        ("isation", "ization"),
        ("ising", "izing"),
        ("ised", "ized"),
        ("ise", "ize"),
        ("yse", "yze"),
        ("our", "or"),
        ("aem", "em"),
        ("paed", "ped"),
    ];
    let respelt = SPELLINGS.iter().find(|(british, _)| word.len() > 5 && word.contains(british));
    let word = respelt.map_or(word.to_owned(), |(british, american)| word.replace(british, american));
    Stemmer::create(Algorithm::English).stem(&word).into_owned()
}

/// The stems of a text's words, less the stop words.
pub fn stems(text: &str) -> Vec<String> {
    words(&fold(text)).filter(|word| !is_stop_word(word)).map(stem).collect()
}

/// A text's words in order, without stop words and without a second word of the same stem.
pub fn content_words(text: &str) -> Vec<String> {
    let mut seen = HashSet::default();
    words(&fold(text)).filter(|word| !is_stop_word(word) && seen.insert(stem(word))).map(str::to_owned).collect()
}

/// The last word of a name, folded.
pub fn surname(name: &str) -> Option<String> {
    words(&fold(name)).filter(|word| !word.is_empty()).last().map(str::to_owned)
}

/// The share of a statement's word stems that another text has too.
pub fn share_found_in(statement: &str, other: &str) -> f64 {
    let [statement, other] = [statement, other].map(|text| stems(text).into_iter().collect::<HashSet<_>>());
    statement.intersection(&other).count() as f64 / statement.len().max(1) as f64
}
