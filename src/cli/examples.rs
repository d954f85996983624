//! What each command's `--help` ends with.

pub(super) const ALL: &str = "\
Examples:
  isolume view                                  explore the built-in showpiece
  isolume view head.nii.gz                      look into a scan
  isolume render cup.kdl -o cup.png --size 4k   make a picture
  isolume mesh cup.kdl -o cup.stl               make a part to print
  isolume bench cup.kdl --size 1080p,4k         time it";

pub(super) const VIEW: &str = "\
Examples:
  isolume view cup.kdl                  follow a file as you edit it
  isolume view part.stl --section z=5   look inside a part
  isolume view head.nii.gz --level 60   show a scan's isosurface";

pub(super) const RENDER: &str = "\
Examples:
  isolume render cup.kdl -o cup.png                            a quick picture
  isolume render cup.kdl -o cup.exr --shading path --denoise   a final one
  isolume render part.stl -o part.mp4 --turntable              a film
  isolume render cup.kdl -o big.png --size 8k --shard 1/4      one machine's share";

pub(super) const MESH: &str = "\
Examples:
  isolume mesh cup.kdl -o cup.3mf --tolerance 0.02         a part to print
  isolume mesh cup.kdl -o cup.ply --bounds -1,0,-1,1,2,1   some of it, in colour
  isolume mesh head.nii.gz -o head.stl --level 60          a scan's isosurface";

pub(super) const MERGE: &str = "\
Examples:
  isolume merge big.png   once every --shard of `render -o big.png` is done";

pub(super) const RECIPE: &str = "\
Examples:
  isolume recipe cup.png   how was this made?";

pub(super) const BENCH: &str = "\
Examples:
  isolume bench                                  the built-in suite
  isolume bench cup.kdl --size 1080p,4k --json   for a program to read
  isolume bench cup.kdl --orbit 30               what a moving window shows
  isolume bench cup.kdl --chart times.svg        time against resolution";

pub(super) const CHECK: &str = "\
Examples:
  isolume check cup.kdl part.stl   their sizes, or their mistakes
  isolume check head.nii.gz        a scan's range of values";

pub(super) const DEVICES: &str = "\
Examples:
  isolume devices          why are frames copied?
  isolume devices --test   is a driver at fault? Also what a bug report needs
  isolume devices --json   for a program to read";

pub(super) const COMPLETIONS: &str = "\
Examples:
  isolume completions bash > ~/.local/share/bash-completion/completions/isolume
  isolume completions zsh > ~/.zfunc/_isolume
  isolume completions fish > ~/.config/fish/completions/isolume.fish";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::cli::Arguments;

    #[test]
    fn every_command_has_examples_that_it_accepts() {
        let all = Arguments::command();
        for command in all.get_subcommands().chain([&all]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> =
                help.lines().filter(|line| line.starts_with("  isolume")).collect();
            assert!(!examples.is_empty(), "{}", command.get_name());
            for example in examples {
                let words = example.trim().split("  ").next().unwrap().split(' ');
                let words = words.take_while(|word| *word != ">");
                assert!(Arguments::try_parse_from(words).is_ok(), "{example}");
            }
        }
    }
}
