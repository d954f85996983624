//! The results of `isolume bench` as an SVG chart, with both axes logarithmic.

use super::report::Measurement;

const WIDTH: f64 = 760.0;
/// The plot's edges. The legend goes beneath.
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = 380.0;
const LINE_HEIGHT: f64 = 18.0;
/// The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
const COLORS: [&str; 10] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000", "#882255", "#999933",
    "#6644cc",
];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Abscissa {
    /// The picture's size, with a line for each scene
    Size,
    /// The scene's number of shapes, with a line for each size
    Shapes,
}

/// A time to plot: its name, its line's dashes, and its value.
type Quantity = (&'static str, &'static str, fn(&Measurement) -> f64);

const QUANTITIES: [Quantity; 3] = [
    ("frame", "none", |result| result.frame_ms.median),
    ("trace", "7 4", |result| result.trace_ms.median),
    ("build", "2 4", |result| result.build_ms),
];

impl Abscissa {
    /// A result's place along the axis, the label there, and the name of its line.
    fn of(self, result: &Measurement) -> (f64, String, String) {
        match self {
            Self::Size => {
                (result.size().pixels() as f64, result.size().to_string(), result.label())
            }
            Self::Shapes => {
                let line =
                    format!("{}{}", result.size(), if result.plain { " (plain)" } else { "" });
                (result.shapes as f64, result.shapes.to_string(), line)
            }
        }
    }

    /// Building takes as long at any size.
    fn quantities(self) -> &'static [Quantity] {
        &QUANTITIES[..if self == Self::Size { 2 } else { 3 }]
    }
}

/// Takes values to places between two edges, with a margin at each.
struct Scale {
    logarithms: [f64; 2],
    edges: [f64; 2],
}

impl Scale {
    fn new(values: impl Iterator<Item = f64>, edges: [f64; 2]) -> Self {
        let nothing = [f64::INFINITY, f64::NEG_INFINITY];
        let [low, high] =
            values.map(logarithm).fold(nothing, |[low, high], x| [low.min(x), high.max(x)]);
        let margin = (0.06 * (high - low)).max((0.6 - (high - low)) / 2.0);
        Self { logarithms: [low - margin, high + margin], edges }
    }

    fn place(&self, value: f64) -> f64 {
        let ([low, high], [start, end]) = (self.logarithms, self.edges);
        start + (end - start) * (logarithm(value) - low) / (high - low)
    }

    /// Round numbers within it.
    fn ticks(&self) -> impl Iterator<Item = f64> {
        let [low, high] = self.logarithms;
        let digits = if high - low > 4.0 { &[1.0][..] } else { &[1.0, 2.0, 5.0] };
        let decades = (low.floor() as i32..=high as i32).map(|power| 10f64.powi(power));
        let round = decades.flat_map(move |decade| digits.iter().map(move |digit| digit * decade));
        round.filter(move |tick| (low..=high).contains(&tick.log10()))
    }
}

/// A coarse clock can give a time of 0.
fn logarithm(value: f64) -> f64 {
    value.max(1e-3).log10()
}

fn text(x: f64, y: f64, anchor: &str, words: &str) -> String {
    // XML has no way to write these.
    let words = words.replace(
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'),
        "\u{fffd}",
    );
    let words = html_escape::encode_text(&words);
    format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}'>{words}</text>\n")
}

fn line(points: &[[f64; 2]], color: &str, width: f64, dashes: &str) -> String {
    let points: Vec<_> = points.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
    format!(
        "<polyline points='{}' fill='none' stroke='{color}' stroke-width='{width}' stroke-dasharray='{dashes}'/>\n",
        points.join(" ")
    )
}

pub(super) fn svg(title: &str, results: &[Measurement], abscissa: Abscissa) -> String {
    let mut placed: Vec<_> = results.iter().map(|result| (abscissa.of(result), result)).collect();
    let mut names: Vec<String> = Vec::new();
    for ((.., name), _) in &placed {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    placed.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0));
    let quantities = abscissa.quantities();
    let across = Scale::new(placed.iter().map(|((x, ..), _)| *x), [LEFT, RIGHT]);
    let times = results.iter().flat_map(|result| quantities.iter().map(|(.., time)| time(result)));
    let up = Scale::new(times, [BOTTOM, TOP]);

    let mut body =
        text(WIDTH / 2.0, 22.0, "middle", title) + &text(LEFT - 8.0, TOP - 6.0, "end", "ms");
    for tick in up.ticks() {
        let y = up.place(tick);
        body += &line(&[[LEFT, y], [RIGHT, y]], "#ddd", 1.0, "none");
        body += &text(LEFT - 8.0, y + 4.0, "end", &(tick as f32).to_string());
    }
    let mut free = f64::NEG_INFINITY;
    for ((value, label, _), _) in &placed {
        let (x, half_width) = (across.place(*value), 4.0 * label.len() as f64);
        if x - half_width > free {
            body += &line(&[[x, TOP], [x, BOTTOM]], "#ddd", 1.0, "none");
            body += &text(x, BOTTOM + LINE_HEIGHT, "middle", label);
            free = x + half_width;
        }
    }
    let unit = if abscissa == Abscissa::Size { "pixels" } else { "shapes" };
    body += &text((LEFT + RIGHT) / 2.0, BOTTOM + 2.0 * LINE_HEIGHT, "middle", unit);

    let key = |x: f64, row: usize, color: &str, dashes: &str, name: &str| {
        let y = BOTTOM + (3 + row) as f64 * LINE_HEIGHT;
        line(&[[x, y - 4.0], [x + 30.0, y - 4.0]], color, 2.0, dashes)
            + &text(x + 38.0, y, "start", name)
    };
    for (row, (name, dashes, _)) in quantities.iter().enumerate() {
        body += &key(LEFT, row, "#666", dashes, name);
    }
    for (row, (name, color)) in names.iter().zip(COLORS.iter().cycle()).enumerate() {
        body += &key(LEFT + 120.0, row, color, "none", name);
        for (_, dashes, time) in quantities {
            let own = placed.iter().filter(|((.., line), _)| line == name);
            let points: Vec<_> =
                own.map(|((x, ..), result)| [across.place(*x), up.place(time(result))]).collect();
            body += &line(&points, color, 2.0, dashes);
            for [x, y] in points {
                body += &format!("<circle cx='{x:.1}' cy='{y:.1}' r='3' fill='{color}'/>\n");
            }
        }
    }
    let height = BOTTOM + (3 + names.len().max(quantities.len())) as f64 * LINE_HEIGHT;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' \
         font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='#fff'/>\n{body}</svg>\n"
    )
}

#[cfg(test)]
mod tests {
    use super::super::report::tests::measurement;
    use super::*;

    fn dots(svg: &str) -> Vec<[f64; 2]> {
        let document = roxmltree::Document::parse(svg).unwrap();
        let circles = document.descendants().filter(|node| node.has_tag_name("circle"));
        circles
            .map(|node| ["cx", "cy"].map(|name| node.attribute(name).unwrap().parse().unwrap()))
            .collect()
    }

    #[test]
    fn equal_ratios_are_equal_steps_whatever_the_order() {
        let results =
            [(400, 9.0), (100, 1.0), (200, 3.0)].map(|(width, time)| measurement("a", width, time));
        let [a, b, c, ..] = dots(&svg("", &results, Abscissa::Size))[..] else { panic!() };
        assert!(a[0] < b[0] && a[1] > b[1]);
        assert!((0..2).all(|axis| (a[axis] + c[axis] - 2.0 * b[axis]).abs() < 0.3));
    }

    #[test]
    fn one_result_with_any_name_and_no_time_is_in_the_plot() {
        let results = [measurement("<script>&'\u{1}", 100, 0.0)];
        assert!(svg("", &results, Abscissa::Size).contains("&lt;script&gt;&amp;"));
        for (abscissa, count) in [(Abscissa::Size, 2), (Abscissa::Shapes, 3)] {
            let dots = dots(&svg("a<b", &results, abscissa));
            assert_eq!(dots.len(), count);
            assert!(
                dots.iter().all(|[x, y]| (LEFT..RIGHT).contains(x) && (TOP..BOTTOM).contains(y))
            );
        }
    }
}
