//! Numbers as spreadsheets write them: with a decimal point or comma, and perhaps in groups of three digits.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub const ALL: [Self; 2] = [Self::Point, Self::Comma];

    /// The number that `field` is with this mark.
    pub fn parse(self, field: &str) -> Option<f64> {
        let (mark, separator) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if let Ok(number) = field.parse()
            && (self == Self::Point || !field.contains('.'))
        {
            return Some(number);
        }
        // A comma at the end parts two fields.
        let field = Some(field).filter(|own| !own.ends_with(','))?.replace('−', "-");
        let (whole, fraction) = field.split_once(mark).unwrap_or((&field, ""));
        let digits = whole.trim_start_matches(['-', '+']);
        let groups: Vec<_> =
            digits.split([separator, '\'', '’', '\u{a0}', '\u{202f}', ' ']).collect();
        let is_grouped = (1..=3).contains(&groups[0].len())
            && !groups[0].starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3);
        let sign = &whole[..whole.len() - digits.len()];
        let point = if fraction.is_empty() { "" } else { "." };
        (groups.len() == 1 || is_grouped)
            .then(|| format!("{sign}{}{point}{fraction}", groups.concat()).parse().ok())?
    }

    /// The only mark with which `field` is a number.
    pub fn shown_by(field: &str) -> Option<Self> {
        match Self::ALL.map(|mark| field.contains(['.', ',']).then(|| mark.parse(field)).flatten())
        {
            [Some(_), None] => Some(Self::Point),
            [None, Some(_)] => Some(Self::Comma),
            _ => None,
        }
    }
}

pub(super) fn is_number(field: &str) -> bool {
    DecimalMark::ALL.iter().any(|mark| mark.parse(field).is_some())
}
