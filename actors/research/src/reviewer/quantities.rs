//! The quantities that a sentence states, in digits or in words.

use crate::prose::pattern;

/// One and two are left out: they are everywhere in plain English, and count only before a unit.
#[rustfmt::skip]
const NUMBER_WORDS: [(&str, f64); 26] = [
    ("three", 3.), ("four", 4.), ("five", 5.), ("six", 6.), ("seven", 7.), ("eight", 8.), ("nine", 9.), ("ten", 10.),
    ("eleven", 11.), ("twelve", 12.), ("thirteen", 13.), ("fourteen", 14.), ("fifteen", 15.), ("sixteen", 16.),
    ("seventeen", 17.), ("eighteen", 18.), ("nineteen", 19.), ("twenty", 20.), ("thirty", 30.), ("forty", 40.),
    ("fifty", 50.), ("sixty", 60.), ("seventy", 70.), ("eighty", 80.), ("ninety", 90.), ("hundred", 100.),
];

pub struct Quantity {
    pub written: String,
    /// `None` for a ratio in words, such as "halved".
    value: Option<f64>,
    /// The word after it, or `%`.
    pub unit: String,
}

impl Quantity {
    /// Whether `source` states the same quantity, however either is spelt.
    pub fn is_in(&self, source: &str) -> bool {
        // A split of 0.3 is 30% on one side and 70% on the other.
        let share = self.value.filter(|_| self.unit == "%").map(|percent| percent / 100.0);
        let spellings = [self.value, share, share.filter(|share| *share < 1.0).map(|share| 1.0 - share)];
        let same = |other: &Quantity| match other.value {
            Some(other) => spellings.into_iter().flatten().any(|own| (own - other).abs() <= 1e-9 * other.abs()),
            None => other.written.eq_ignore_ascii_case(&self.written),
        };
        // In code, `10,200` is two numbers and `1_000` is one.
        quantities(source).iter().chain(&quantities(&source.replace(',', " ").replace('_', ""))).any(same)
    }
}

pub fn quantities(text: &str) -> Vec<Quantity> {
    let no_claim = pattern!(
        r"(?x) (?i: \b 95 \s?% \s+ (?:confidence\s+|paired\s+|t[-\ ])* (?:interval|CI|level) )
             | \b (?:Figure|Fig\.|Table) \s [12] \b | \b \d{1,2} (?:st|nd|rd|th) \b
             # Names: L2, ResNet50, CIFAR-10, float32, 2D. A decimal point or a percent sign makes it a number again.
             | \b (?: [\p{Lu}--X] \p{L}* | \p{Lu}{2,}- | top- | [a-z]{2,}_? ) \p{N}{1,3} (?: [^.%\p{N}] | \.\s | \.?\z ) | \b [123]-?D \b"
    );
    let candidate = pattern!(
        r"(?xi) (?P<ratio> \b (?: twice | doubl(?:es|ed|ing) | tripl(?:es|ed|ing) | quadrupl\w+ | halv(?:es|ed|ing)
                  | (?:by|in|than|about|nearly|almost|roughly) \s+ half | orders?\s+of\s+magnitude | factor\s+of\s+two
                  | thousands? | millions? | billions? | dozens? | hundreds | \w+fold\s+(?:gain|increase|reduction|improvement|speed\w*|drop)
                  | (?:a|one|two) [\s-] (?: per\s?cent\w* | points | times | thirds?\s+(?:of|\w+er|less|more) | quarters? | fifths? | tenths? ) ) \b )
              | (?P<digits> \.? \p{N}+ (?:,\d{3})* (?:\.\d+)? (?:e-?\d+)? ) | \p{L}+"
    );
    let text = no_claim.replace_all(text, " ");
    let quantity = |found: regex::Captures| {
        let whole = found.get(0)?;
        let written = whole.as_str().to_owned();
        let value = match (found.name("ratio"), found.name("digits")) {
            (Some(_), _) => None,
            (_, Some(_)) => written.replace(',', "").parse().ok(),
            _ => Some(NUMBER_WORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(&written))?.1),
        };
        let unit = pattern!(r"^[\s-]*(%|×|\p{L}+)")
            .captures(&text[whole.end()..])
            .map_or(String::new(), |unit| unit[1].to_lowercase());
        Some(Quantity { written, value, unit: if unit == "percent" { "%".into() } else { unit } })
    };
    candidate.captures_iter(&text).filter_map(quantity).collect()
}
