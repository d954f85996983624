//! The results of `isolume bench` as an SVG chart, with both axes logarithmic.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::report::Measurement;
use crate::console::Printable;

const WIDTH: f64 = 760.0;
/// The plot's edges. The legend goes beneath.
const LEFT: f64 = 64.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 44.0;
const BOTTOM: f64 = 380.0;
const LINE_HEIGHT: f64 = 18.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLORS: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000"];

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(super) enum Abscissa {
    /// The picture's size, with a colour for each scene
    Size,
    /// The scene's number of shapes, with a colour for each size
    Shapes,
}

/// A time to plot.
struct Quantity {
    name: &'static str,
    dashes: &'static str,
    /// Its dots' radius and filling, which tell it apart where there is no line.
    dot: (f64, &'static str),
    of: fn(&Measurement) -> f64,
}

const FRAME: Quantity = Quantity {
    name: "frame",
    dashes: "none",
    dot: (3.5, "currentColor"),
    of: |result| result.frame_ms.median,
};
const TRACE: Quantity = Quantity {
    name: "trace",
    dashes: "7 4",
    dot: (3.5, "#fff"),
    of: |result| result.trace_ms.median,
};
const BUILD: Quantity = Quantity {
    name: "build",
    dashes: "2 4",
    dot: (1.5, "currentColor"),
    of: |result| result.build_ms,
};

impl Abscissa {
    /// A result's place along the axis, and the label there.
    fn place(self, result: &Measurement) -> (f64, String) {
        match self {
            Self::Size => (result.size().pixels() as f64, result.size().to_string()),
            Self::Shapes => (result.shapes as f64, result.shapes.to_string()),
        }
    }

    /// The name that a result shares with the others of its colour.
    fn family(self, result: &Measurement) -> String {
        match self {
            Self::Size => result.scene.clone(),
            Self::Shapes => result.size().to_string(),
        }
    }

    /// Building takes as long at any size, so it is drawn for the first only.
    fn quantities(self, family: usize) -> &'static [Quantity] {
        if (self, family) == (Self::Shapes, 0) { &[FRAME, TRACE, BUILD] } else { &[FRAME, TRACE] }
    }
}

/// A chart is made to be passed on, so a scene is called by its file's name. Only where that would
/// join two scenes do they keep the folders in which their paths differ.
pub(super) fn drop_folders(results: &mut [Measurement]) {
    let paths: BTreeSet<_> = results.iter().map(|result| PathBuf::from(&result.scene)).collect();
    for result in results {
        let path = PathBuf::from(&result.scene);
        let mut tails: Vec<_> = path.ancestors().flat_map(|head| path.strip_prefix(head)).collect();
        tails.retain(|tail| paths.iter().all(|other| *other == path || !other.ends_with(tail)));
        if let Some(tail) = tails.iter().find(|tail| tail.file_name().is_some()) {
            result.scene = tail.printable();
        }
    }
}

/// A scale that takes values to places between two edges, with a margin at each.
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

    /// Round numbers within the scale's range.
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

fn line(points: &[[f64; 2]], style: &str) -> String {
    let points: Vec<_> = points.iter().map(|[x, y]| format!("{x:.1},{y:.1}")).collect();
    format!("<polyline points='{}' fill='none' {style}/>\n", points.join(" "))
}

/// A line through `points`, with a dot on each of `dots`. A baseline is paler.
fn curve(
    points: &[[f64; 2]],
    dots: &[[f64; 2]],
    quantity: &Quantity,
    color: &str,
    is_plain: bool,
) -> String {
    let ((radius, fill), opacity) = (quantity.dot, if is_plain { 0.4 } else { 1.0 });
    let dot = |[x, y]: &[f64; 2]| {
        format!("<circle cx='{x:.1}' cy='{y:.1}' r='{radius}' fill='{fill}'/>\n")
    };
    format!(
        "<g color='{color}' stroke='{color}' stroke-width='2' opacity='{opacity}'>\n{}{}</g>\n",
        line(points, &format!("stroke-dasharray='{}'", quantity.dashes)),
        dots.iter().map(dot).collect::<String>()
    )
}

fn axes(across: &Scale, up: &Scale, results: &[&Measurement], abscissa: Abscissa) -> String {
    let mut svg = text(LEFT - 8.0, TOP - 6.0, "end", "ms");
    for tick in up.ticks() {
        let y = up.place(tick);
        svg += &line(&[[LEFT, y], [RIGHT, y]], "stroke='#ddd'");
        svg += &text(LEFT - 8.0, y + 4.0, "end", &(tick as f32).to_string());
    }
    let mut free = f64::NEG_INFINITY;
    for (value, label) in results.iter().map(|result| abscissa.place(result)) {
        let (x, half_width) = (across.place(value), 4.0 * label.len() as f64);
        if x - half_width > free {
            svg += &line(&[[x, TOP], [x, BOTTOM]], "stroke='#ddd'");
            svg += &text(x, BOTTOM + LINE_HEIGHT, "middle", &label);
            free = x + half_width;
        }
    }
    let unit = if abscissa == Abscissa::Size { "Size, by its pixels" } else { "Shapes" };
    svg + &text(
        (LEFT + RIGHT) / 2.0,
        BOTTOM + 2.0 * LINE_HEIGHT,
        "middle",
        &format!("{unit}; both axes are logarithmic"),
    )
}

fn legend_entry(
    [x, row]: [f64; 2],
    quantity: &Quantity,
    color: &str,
    is_plain: bool,
    name: &str,
) -> String {
    let y = BOTTOM + (3.0 + row) * LINE_HEIGHT;
    curve(&[[x, y], [x + 36.0, y]], &[[x + 18.0, y]], quantity, color, is_plain)
        + &text(x + 44.0, y + 4.0, "start", name)
}

pub(super) fn svg(title: &str, results: &[Measurement], abscissa: Abscissa) -> String {
    let mut families: Vec<String> = Vec::new();
    for family in results.iter().map(|result| abscissa.family(result)) {
        if !families.contains(&family) {
            families.push(family);
        }
    }
    let mut results: Vec<_> = results.iter().collect();
    results.sort_by(|a, b| abscissa.place(a).0.total_cmp(&abscissa.place(b).0));
    let across = Scale::new(results.iter().map(|result| abscissa.place(result).0), [LEFT, RIGHT]);
    let all = abscissa.quantities(0);
    let up = Scale::new(
        results.iter().flat_map(|result| all.iter().map(|quantity| (quantity.of)(result))),
        [BOTTOM, TOP],
    );

    let mut body =
        text(WIDTH / 2.0, 22.0, "middle", title) + &axes(&across, &up, &results, abscissa);
    for (index, (family, color)) in families.iter().zip(COLORS.iter().cycle()).enumerate() {
        for quantity in abscissa.quantities(index) {
            for is_plain in [true, false] {
                let own = results.iter().filter(|result| {
                    abscissa.family(result) == *family && result.plain == is_plain
                });
                let points: Vec<_> = own
                    .map(|result| {
                        [across.place(abscissa.place(result).0), up.place((quantity.of)(result))]
                    })
                    .collect();
                if !points.is_empty() {
                    body += &curve(&points, &points, quantity, color, is_plain);
                }
            }
        }
        body += &legend_entry([LEFT + 140.0, index as f64], &FRAME, color, false, family);
    }
    let mut keys: Vec<_> = all.iter().map(|quantity| (quantity, false, quantity.name)).collect();
    keys.extend(results.iter().any(|result| result.plain).then_some((&FRAME, true, "plain")));
    for (row, &(quantity, is_plain, name)) in keys.iter().enumerate() {
        body += &legend_entry([LEFT, row as f64], quantity, "#444", is_plain, name);
    }
    let height = BOTTOM + (3 + families.len().max(keys.len())) as f64 * LINE_HEIGHT;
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
        let places = circles
            .map(|node| ["cx", "cy"].map(|name| node.attribute(name).unwrap().parse().unwrap()));
        // The rest are in the legend.
        places.filter(|[_, y]| *y < BOTTOM + LINE_HEIGHT).collect()
    }

    #[test]
    fn a_scene_keeps_only_the_folders_that_tell_it_apart() {
        let paths =
            ["/home/a/old/cup.kdl", "/home/a/new/cup.kdl", "/home/a/jug.kdl", "/home/a/jug.kdl"];
        let mut results = paths.map(|path| measurement(path, 100, 1.0));
        drop_folders(&mut results);
        assert_eq!(
            results.map(|result| result.scene),
            ["old/cup.kdl", "new/cup.kdl", "jug.kdl", "jug.kdl"]
        );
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
