//! The listed papers by year and theme, as stacked bars in SVG.

use super::Survey;
use crate::text;

pub const FILE: &str = "papers-by-year.svg";

/// Okabe and Ito's colours, which people with colour blindness can tell apart.
const COLOURS: [&str; 8] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#777777"];
/// Older papers share the first bar.
const MAX_YEARS: i32 = 40;
const WIDTH: f32 = 760.0;
const LEFT: f32 = 44.0;
const TOP: f32 = 44.0;
const PLOT_WIDTH: f32 = 696.0;
const PLOT_HEIGHT: f32 = 220.0;
const BOTTOM: f32 = TOP + PLOT_HEIGHT;
const LEGEND_ROW: f32 = 20.0;

/// Nothing when no paper has a year.
pub fn by_year_and_theme(survey: &Survey) -> Option<String> {
    let dated = || survey.papers.iter().filter_map(|listed| Some((listed.paper.year?, listed.theme)));
    let (earliest, last) = (dated().min()?.0, dated().max()?.0);
    let first = earliest.max(last.saturating_sub(MAX_YEARS - 1));
    let mut bars = vec![vec![0_usize; survey.themes.len()]; (last - first + 1) as usize];
    dated().for_each(|(year, theme)| bars[(year.max(first) - first) as usize][theme] += 1);

    let tallest = bars.iter().map(|bar| bar.iter().sum::<usize>()).max()?;
    let tick = [1, 2, 5, 10, 20, 50, 100].into_iter().find(|tick| tallest <= tick * 5).unwrap_or(500);
    let highest = tallest.next_multiple_of(tick);
    let (unit, slot) = (PLOT_HEIGHT / highest as f32, PLOT_WIDTH / bars.len() as f32);

    let mut shapes =
        vec![format!(r#"<text x="{LEFT}" y="24" font-size="15" font-weight="600">Papers by year and theme</text>"#)];
    for count in (0..=highest).step_by(tick) {
        let y = BOTTOM - count as f32 * unit;
        shapes.push(format!(r##"<path d="M{LEFT} {y:.1}h{PLOT_WIDTH}" stroke="#e2e2e2"/>"##));
        shapes.push(label(LEFT - 8.0, y + 4.0, "end", &count.to_string()));
    }
    for (column, (year, bar)) in (first..=last).zip(&bars).enumerate() {
        let (middle, width, mut y) = (LEFT + (column as f32 + 0.5) * slot, (slot * 0.8).min(60.0), BOTTOM);
        for (theme, &count) in bar.iter().enumerate().filter(|(_, count)| **count > 0) {
            y -= count as f32 * unit;
            shapes.push(block(middle - width / 2.0, y, width, count as f32 * unit, theme));
        }
        if column.is_multiple_of(bars.len().div_ceil(14)) {
            let or_earlier = if year == first && earliest < first { "≤" } else { "" };
            shapes.push(label(middle, BOTTOM + 18.0, "middle", &format!("{or_earlier}{year}")));
        }
    }
    for (theme, name) in survey.themes.iter().enumerate() {
        let (x, y) = (LEFT + (theme % 2) as f32 * PLOT_WIDTH / 2.0, BOTTOM + 40.0 + (theme / 2) as f32 * LEGEND_ROW);
        shapes.extend([block(x, y, 12.0, 12.0, theme), label(x + 18.0, y + 10.0, "start", text::clip(name, 60))]);
    }

    let height = BOTTOM + 50.0 + survey.themes.len().div_ceil(2) as f32 * LEGEND_ROW;
    Some(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {WIDTH} {height}\" width=\"{WIDTH}\" role=\"img\" \
         font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\">\n<title>Papers by year and theme</title>\n\
         <rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}\n</svg>\n",
        shapes.join("\n")
    ))
}

fn block(x: f32, y: f32, width: f32, height: f32, theme: usize) -> String {
    let colour = COLOURS[theme % COLOURS.len()];
    format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#)
}

fn label(x: f32, y: f32, anchor: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#, html_escape::encode_text(words))
}
