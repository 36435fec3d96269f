//! Text from users, papers and models, made safe for wherever it is written.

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
    let spaced = |text: &str| {
        // A sign or a comparison changes what a sentence claims.
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"<>=%".contains(letter));
        words.filter(|word| !word.is_empty()).fold(String::from(" "), |all, word| all + &word.to_lowercase() + " ")
    };
    let quote = spaced(quote);
    quote.len() > 1 && spaced(source).contains(&quote)
}
