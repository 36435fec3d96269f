//! Text from users, papers and models, made safe for wherever it is written.

use crate::prose::pattern;

/// At most the first `chars` characters.
pub fn clip(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

/// Single spaces, and no control character that a terminal would obey.
pub fn one_line(text: &str) -> String {
    let words = text.split(|letter: char| letter.is_whitespace() || letter.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// One line that Markdown shows as written: it can start no link, image, tag, table cell or formula.
pub fn markdown(text: &str) -> String {
    let (line, mut escaped) = (one_line(text), String::new());
    for (at, letter) in line.char_indices() {
        let starts_list = (at == 0 && "-+=".contains(letter))
            || (".)".contains(letter)
                && at > 0
                && line[at + 1..].starts_with(' ')
                && escaped.bytes().all(|byte| byte.is_ascii_digit()));
        if starts_list || "\\`*_[]<>|#~&$".contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// Whether `quote` stands word for word in `source`. Only letter case, spacing and punctuation may differ.
pub fn is_quoted_from(quote: &str, source: &str) -> bool {
    // A sign, a decimal point or a comparison is no mere punctuation: it changes what a sentence claims.
    let word = pattern!(r"(?:\B[-−])?\d+(?:[.,]\d+)*|[\p{L}\p{M}]+|[<>=≤≥%]");
    let spaced = |text: &str| {
        let words = word.find_iter(text).map(|word| word.as_str().to_lowercase().replace('−', "-"));
        words.fold(String::from(" "), |all, word| all + &word + " ")
    };
    let quote = spaced(quote);
    quote.len() > 1 && spaced(source).contains(&quote)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quotation_may_differ_in_form_but_not_in_meaning() {
        let source = "Error fell by 0.5% (p < 0.05), to \u{2212}3 in well-known COVID-19 cohorts.";
        for quote in ["error fell by 0.5 %", "p<0.05, to -3", "in well known covid 19 cohorts"] {
            assert!(is_quoted_from(quote, source), "{quote}");
        }
        for quote in ["5% (p < 0.05)", "p > 0.05", "to 3 in", "rror fell", "Error fell to", "..."] {
            assert!(!is_quoted_from(quote, source), "{quote}");
        }
    }
}
