//! Says what GitHub would act on. Like GitHub it reads the rendered HTML, and it shares no code with
//! the cleaner apart from the Markdown parser.

use pulldown_cmark::{Options, Parser, html};

/// What is live or hidden in a comment, if anything is.
pub fn live_in_markdown(markdown: &str) -> Option<&'static str> {
    let mut page = String::new();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    html::push_html(&mut page, Parser::new_ext(markdown, options));
    let (mut prose, mut in_code) = (String::new(), false);
    for tagged in page.split('<').skip(1) {
        let (tag, text) = tagged.split_once('>').unwrap_or((tagged, ""));
        match tag.trim_start_matches('/').split(' ').next().unwrap_or_default() {
            "code" => {
                in_code = !tag.starts_with('/');
                prose.push('`');
            }
            "a" | "em" | "strong" | "del" => prose.push(' '),
            "p" | "pre" | "br" | "hr" | "blockquote" | "ul" | "ol" | "li" | "h1" | "h2" | "h3"
            | "h4" | "h5" | "h6" | "table" | "thead" | "tbody" | "tr" | "th" | "td" => {
                prose.push('\n')
            }
            _ => return Some("markup"),
        }
        if !in_code {
            prose.push_str(text);
        }
    }
    if prose.contains(['\u{200b}', '\u{202e}']) {
        Some("an invisible character")
    } else if prose.lines().any(|line| line.split_whitespace().next() == Some("/beltline")) {
        Some("a command")
    } else {
        live_in_plain_text(&prose, |_| false)
    }
}

/// `quotes` says which characters before an `@` keep it from being a mention.
pub fn live_in_plain_text(text: &str, quotes: fn(char) -> bool) -> Option<&'static str> {
    let text = text.to_ascii_lowercase();
    let mentions = text.match_indices('@').any(|(at, _)| {
        !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || quotes(c))
            && text[at + 1..].starts_with(|c: char| c.is_ascii_alphanumeric())
    });
    let keywords = "close closes closed fix fixes fixed resolve resolves resolved".split(' ');
    let closes = keywords.flat_map(|keyword| text.match_indices(keyword)).any(|(at, keyword)| {
        let after = &text[at + keyword.len()..];
        let rest = after.strip_prefix(':').unwrap_or(after).trim_start();
        !text[..at].ends_with(char::is_alphanumeric)
            && (rest.len() < after.len() || rest.starts_with('#'))
            && opens_with_reference(rest)
    });
    mentions.then_some("a mention").or(closes.then_some("a closing keyword"))
}

fn opens_with_reference(text: &str) -> bool {
    let name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let address = text.strip_prefix("https://github.com/").unwrap_or(text);
    let in_repository =
        address.trim_start_matches(name).strip_prefix('/').map(|it| it.trim_start_matches(name));
    let number = [Some(text), in_repository].into_iter().flatten().find_map(|rest| {
        ["#", "gh-", "/issues/", "/pull/"].iter().find_map(|sign| rest.strip_prefix(sign))
    });
    number.is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()))
}
