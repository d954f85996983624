//! Holds the tutorial, the scene reference and the pages on data and printing to the schema, and runs their examples.

use std::fs;
use std::path::Path;

use crate::import::testing::{binary_stl, compiled_with, cuboid, gzip, nifti, png, scene_of};
use crate::math::Size;
use crate::render::{Pass, RenderSettings};
use crate::scene::expression::{FUNCTIONS, LIST_FUNCTIONS};
use crate::scene::schema::patterns::{STOP, WARP};
use crate::scene::schema::settings::{
    FORMULA_MATERIAL, KEY, OVER, PARAM_KEY, SKY, Setting, VOLUME_STOP,
};
use crate::scene::schema::{
    Combiner, Construct, Declaration, Fold, LightKind, Modifier, Operator, Parameter, Part,
    Pattern, Preset, Primitive,
};
use crate::scene::{Rule, Scene};
use crate::testing::{compiled, picture, try_calibrated};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs");
const MANUAL: &str =
    concat!(include_str!("../../../docs/tutorial.md"), include_str!("../../../docs/scenes.md"));
const DATA: &str =
    concat!(include_str!("../../../docs/data.md"), include_str!("../../../docs/printing.md"));

macro_rules! declarations {
    ($($family:ident),*) => {
        [$($family::ALL.iter().map(|member| member.declaration()).collect::<Vec<_>>()),*]
            .concat()
            .into_iter()
            .filter(|declaration| !declaration.example.is_empty())
    };
}

fn spelling(parameter: &Parameter) -> String {
    let name = parameter.name;
    match (parameter.positional, parameter.default) {
        (_, None) => format!("<{name}>"),
        (true, Some(default)) if default.is_nan() => format!("<{name}=…>"),
        (true, Some(default)) => format!("<{name}={default}>"),
        (false, Some(_)) if parameter.rule == Rule::FLAG => format!("{name}=#false"),
        (false, Some(default)) if default.is_nan() => format!("{name}=…"),
        (false, Some(default)) => format!("{name}={default}"),
    }
}

#[track_caller]
fn assert_has_signature(declaration: &Declaration, parameters: &[Parameter]) {
    let mut wanted: Vec<_> =
        parameters.iter().map(spelling).chain([declaration.name.into()]).collect();
    wanted.sort();
    let is_it = |signature: &str| {
        let words = signature.split('`').next().unwrap().split(' ');
        let mut words: Vec<_> = words.filter(|word| !word.starts_with('"')).collect();
        words.sort_unstable();
        words == wanted
    };
    assert!([MANUAL, DATA].concat().split("**`").skip(1).any(is_it), "the manual lacks {wanted:?}");
}

/// The name and the example of each row that has a picture.
fn pictured() -> impl Iterator<Item = (&'static str, &'static str)> {
    MANUAL.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix("| ![](nodes/")?.split_once(".png")?;
        Some((name, rest.strip_suffix("` |")?.rsplit_once('`')?.1))
    })
}

#[test]
fn every_node_has_its_signature_and_every_function_its_name() {
    let nodes = declarations!(
        Primitive, Part, Operator, Modifier, Construct, Preset, Setting, LightKind, Pattern,
        Combiner
    );
    nodes
        .chain([&STOP, &VOLUME_STOP, &KEY, &PARAM_KEY, &WARP, &SKY, &FORMULA_MATERIAL, &OVER])
        .for_each(|node| assert_has_signature(node, node.parameters));
    // The schedule is described once for all steps.
    declarations!(Fold).for_each(|step| assert_has_signature(step, &step.parameters[3..]));
    for name in FUNCTIONS.iter().map(|own| own.0).chain(LIST_FUNCTIONS.map(|own| own.0)) {
        assert!(MANUAL.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn every_node_that_shows_has_a_picture_of_an_example_that_uses_it() {
    for node in declarations!(Primitive, Operator, Modifier, Construct, Preset, Pattern) {
        if ![
            "for",
            "include",
            "mesh",
            "volume",
            "part",
            "cloud",
            "heightmap",
            "image",
            "if",
            "else",
            "let",
            "children",
            "svg",
            "points",
        ]
        .contains(&node.name)
        {
            let (_, example) = pictured().find(|(name, _)| *name == node.name).expect(node.name);
            assert!(example.contains(node.name));
            assert!(
                Path::new(&format!("{DOCS}/nodes/{}.png", node.name)).exists(),
                "{}",
                node.name
            );
        }
    }
    assert_eq!(fs::read_dir(format!("{DOCS}/nodes")).unwrap().count(), pictured().count());
}

#[test]
fn every_listing_about_data_is_a_scene() {
    let part = binary_stl(&cuboid([-10.0; 3], [10.0; 3]));
    let head = gzip(&nifti([4; 3], &[[0, 250]; 32].concat(), |_| {}));
    let hills = png(image::GrayImage::new(2, 2));
    let table = DATA.split("```csv\n").nth(1).unwrap().split("```").next().unwrap().as_bytes();
    let atom = b"ATOM      1  O   HOH A   1       0.000   0.000   0.000";
    let files = [
        ("part.stl", &part[..]),
        ("head.nii.gz", &head),
        ("hills.png", &hills),
        ("wells.csv", table),
        ("protein.pdb", atom),
    ];
    let listings: Vec<_> =
        DATA.split("```kdl").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    assert!(listings.len() > 2);
    for text in listings {
        compiled_with(text, &files).unwrap();
    }
}

#[test]
fn every_recipe_is_a_material_with_a_picture() {
    let recipes: Vec<_> =
        include_str!("../../../docs/materials.md").split("![](recipes/").skip(1).collect();
    for recipe in &recipes {
        let (name, text) =
            (recipe.split_once(".jpg").unwrap().0, recipe.split("```").nth(1).unwrap());
        compiled(&format!("{}; sphere 1 material={name}", text.strip_prefix("kdl").unwrap()));
        assert!(Path::new(&format!("{DOCS}/recipes/{name}.jpg")).exists(), "{name}");
    }
    assert_eq!(fs::read_dir(format!("{DOCS}/recipes")).unwrap().count(), recipes.len());
}

#[test]
fn the_comparison_with_openscad_has_scenes() {
    let page = include_str!("../../../docs/openscad.md");
    let listings = page.split("```kdl").skip(1).filter_map(|rest| rest.split("```").next());
    let own: Vec<_> = listings.filter(|text| !text.contains(".scad")).collect();
    let logo = br#"<svg xmlns="http://www.w3.org/2000/svg"><circle r="30"/></svg>"#;
    assert!(!own.is_empty());
    for text in own {
        scene_of(&[("a.kdl", text.as_bytes()), ("logo.svg", logo)])
            .unwrap()
            .bind(&Default::default())
            .unwrap();
    }
}

#[test]
fn every_listing_about_shaders_is_a_scene_or_a_file_for_one() {
    let folder = tempfile::tempdir().unwrap();
    image::GrayImage::new(2, 2).save(folder.path().join("noise.png")).unwrap();
    let listings = include_str!("../../../docs/shaders.md").split("```").skip(1).step_by(2);
    let mut count = 0;
    for (_, text) in
        listings.filter_map(|it| it.split_once('\n')).filter(|it| ["kdl", "glsl"].contains(&it.0))
    {
        let path = folder
            .path()
            .join(text.lines().next().unwrap().strip_prefix("// ").unwrap_or("scene.kdl"));
        fs::write(&path, text).unwrap();
        Scene::load(path).unwrap().bind(&Default::default()).unwrap();
        count += 1;
    }
    assert!(count > 3);
}

mod device_tests {
    use super::*;

    /// All in one scene, since each program takes seconds to compile.
    #[test]
    fn every_pictured_example_renders() {
        const CELL: u32 = 16;
        const SIDE: u32 = 9;
        let mut text = String::from("camera fov=1 { from 0 0 4125; to 0 0 0 }\n");
        for (index, (_, example)) in (0..).zip(pictured()) {
            let (material, shapes) = match example.starts_with("material") {
                true => example.split_at(example.find("} }; ").unwrap() + 4),
                false => ("", example),
            };
            let scale = 3.0 / compiled(example).sdf.bounds.radius();
            let [x, y] =
                [index % SIDE, SIDE - 1 - index / SIDE].map(|cell| 8.0 * f64::from(cell) - 32.0);
            text += &format!(
                "{material}\nmove {x} {y} 0 {{ rotate 30 30 0 {{ scale {scale} {{ {shapes} }} }} }}\n"
            );
        }
        let render_settings = RenderSettings { pass: Pass::Albedo, ..RenderSettings::default() };
        let sheet = picture(
            &compiled(&text),
            render_settings,
            None,
            Size { width: SIDE * CELL, height: SIDE * CELL },
            1,
        );
        for (index, (name, _)) in (0..).zip(pictured()) {
            let cell = image::imageops::crop_imm(
                &sheet,
                index % SIDE * CELL,
                index / SIDE * CELL,
                CELL,
                CELL,
            );
            let covered =
                cell.to_image().pixels().filter(|pixel| pixel[0] > 0 || pixel[2] > 0).count();
            assert!((5..150).contains(&covered), "{name} covers {covered} pixels");
        }
    }

    #[test]
    fn every_listing_is_a_scene_or_a_file_for_one() {
        let (folder, mut scenes) = (tempfile::tempdir().unwrap(), 0);
        for listing in MANUAL.split("```").skip(1).step_by(2) {
            let (_language, text) = listing.split_once('\n').unwrap();
            let name = text.lines().next().unwrap().strip_prefix("// ");
            let path = folder.path().join(name.unwrap_or("scene.kdl"));
            fs::write(&path, text).unwrap();
            if name.is_none() {
                let compiled = try_calibrated(&Scene::load(path).unwrap()).unwrap();
                let render_settings =
                    RenderSettings { pass: Pass::Mask, ..RenderSettings::default() };
                let mask =
                    picture(&compiled, render_settings, None, Size { width: 24, height: 16 }, 1);
                assert!(mask.pixels().filter(|pixel| pixel[0] == 255).count() > 10, "{text}");
                scenes += 1;
            }
        }
        assert!(scenes > 5);
    }
}
