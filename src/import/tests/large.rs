//! What spares a large scene work: instances, and revisions.

use crate::render::CompiledScene;
use crate::scene::{Bindings, Scene};
use crate::testing::compiled;

const CLOUD: &str = "for i 0 5000 { move i 0 0 { sphere 0.4 } }";

fn with_a(value: f64) -> Bindings {
    Bindings { params: vec![("a".to_owned(), value)], ..Bindings::default() }
}

/// How many leaves change each time as `a` goes from 1 to 2 and on to 3. The scene is then as if it were new.
fn revised_leaves(text: &str) -> Option<usize> {
    let scene = Scene::from_kdl("test.kdl", &format!("param a 1\n{text}")).unwrap();
    let (mut revised, mut count) = (CompiledScene::new(&scene, &with_a(1.0)).unwrap(), 0);
    for bindings in [2.0, 3.0].map(with_a) {
        count = revised.revise(&scene, &bindings)?[0].leaves.len();
        let new = CompiledScene::new(&scene, &bindings).unwrap();
        let bits = |own: &CompiledScene| bytemuck::cast_slice::<_, u32>(&own.sdf.records).to_vec();
        let graph = |CompiledScene { graph, .. }: &CompiledScene| {
            format!("{:?}", (&graph.nodes, &graph.lighting, graph.viewpoint, &graph.materials))
        };
        assert!(bits(&revised) == bits(&new) && revised.sdf.body == new.sdf.body, "{text}");
        assert!(graph(&revised) == graph(&new), "{text}");
        // A new build leaves room for blends.
        let [found, wanted] = [&revised, &new].map(|own| own.sdf.subject);
        assert!(
            (found.min - wanted.min).amax().max((found.max - wanted.max).amax()) < 0.3,
            "{text}"
        );
        assert_eq!(revised.sdf.bounds.hull(&new.sdf.bounds), revised.sdf.bounds, "{text}");
    }
    Some(count)
}

#[test]
fn a_param_that_reaches_a_few_primitives_changes_only_their_leaves() {
    for (text, leaves) in [
        ("move y=a { sphere 1 }", 1),
        ("let b=\"2 * a\"; union smooth=1 { sphere b; rotate y=b { box 1 2 3 } }", 2),
        (
            "define pair size { sphere size; move z=\"size + a\" { box 1 1 1 } }; rotate x=9 { pair a }",
            2,
        ),
        ("for j 0 5000 { move j \"j == 4321 ? a : 0\" 9 { sphere 0.4 } }", 1),
        ("for j 0 3 { scale a { move z=j { sphere 1 } } }", 3),
        ("subtract { box 9 9 9; move x=a { sphere 1 } }", 1),
        ("material m { noise }; union material=m { move y=a { sphere 1 } }", 1),
        ("material m emission=1; sphere 1 material=m; subtract { box 9 9 9; sphere a }", 1),
        ("move y=\"a == 2 ? 900 : 9 - a\" { sphere 1 }", 1),
        ("camera { from a 5 5; to 0 0 0 }; sun intensity=a", 0),
    ] {
        assert_eq!(revised_leaves(&format!("{text}; {CLOUD}")), Some(leaves), "{text}");
    }
}

#[test]
fn a_param_that_reaches_anything_else_builds_the_scene_anew() {
    for text in [
        "for j 0 a { sphere 1 }",
        "if \"a > 1\" { sphere 1 }",
        "union { let b=a; sphere b }",
        "define maybe b { if \"b > 1\" { sphere 1 }; else { box 1 1 1 } }; maybe a",
        "union smooth=a { sphere 1; box 1 1 1 }",
        "scale a { union smooth=1 { sphere 1; box 1 1 1 } }",
        "twist 9 { move x=a { box 1 1 1 } }",
        "move x=a { twist 9 { box 1 1 1 } }",
        "repeat x=3 count=2 { sphere a }",
        "hull { sphere 1; move x=a { sphere 1 } }",
        "move y=a { plane }",
        "scatter { over 5 { sphere a }; sphere 0.1 }",
        "material m roughness=\"a / 9\"; sphere 1 material=m",
        "material m emission=1; sphere a material=m",
        "material m transmission=1; sphere a material=m",
        "material m emission=1; subtract { box 9 9 9 material=m; sphere a }",
        "material m transmission=1; subtract { box 9 9 9 material=m; sphere a }",
        "material m { noise }; move y=a { sphere 1 material=m }",
        "for j 0 300 { sphere a }",
        "define mist b { if \"b < 2\" { cloud { sphere 1 } } }; mist a",
        "morph 0.5 { sphere 1; box 1 1 1 }; sphere a",
        "intersect { move y=9 { box 9 9 9 }; move y=9 { sphere a } }",
    ] {
        assert_eq!(revised_leaves(&format!("{text}; {CLOUD}")), None, "{text}");
    }
}

/// The shapes of each prototype, where `copy` stands 1,100 times at `place`, within `around`.
fn prototypes(around: &str, place: &str, copy: &str) -> Vec<usize> {
    let sdf = compiled(&format!(
        "material lamp emission=1; material wood {{ noise }}; material worn {{ curvature }}; define row size {{ for j 0 100 {{ move y=j {{ sphere size }} }} }}
        {around} {{ for i 0 1100 {{ move x=\"{place}\" {{ rotate y=i {{ {copy} }} }} }} }}"
    ))
    .sdf;
    sdf.prototypes.iter().map(|own| own.sdf.shape_count).collect()
}

#[test]
fn many_equal_subtrees_that_are_only_united_become_instances() {
    assert_eq!(prototypes("union", "i", "row 0.4"), [100]);
    assert_eq!(prototypes("union", "i", "row \"0.3 + i % 2 / 9\""), [100, 100]);
    assert_eq!(prototypes("union", "i", "row 0.4; row 0.3"), [200]);
    assert_eq!(prototypes("union", "i", "row 0.4; sphere \"1 + i\" material=lamp"), [100]);
    assert_eq!(prototypes("union", "i", "row 0.4 material=wood"), [100]);
    for (around, place, copy) in [
        ("union material=wood", "i", "row 0.4"),
        ("union", "i", "row 0.4 material=worn"),
        ("union smooth=0.1", "i", "row 0.4"),
        ("subtract", "i", "row 0.4"),
        ("twist 1", "i", "row 0.4"),
        ("union", "i", "row \"0.3 + i / 9000\""),
        ("union", "i / 1000", "row 0.4"),
    ] {
        assert_eq!(prototypes(around, place, copy), [0; 0], "{around} {place} {copy}");
    }
}

#[test]
fn a_shape_in_an_instance_is_found_by_a_hit_and_moved_by_a_new_build() {
    let text = "define row { for j 0 100 { move y=j { sphere 0.4 } }; box 1 1 1 }
        for i 0 1100 { move x=\"i == 7 ? -a : i\" { row } }";
    assert_eq!(revised_leaves(text), None);
    let CompiledScene { graph, sdf, .. } = compiled(&format!("param a 1; {text}"));
    let node = &graph.nodes[sdf.leaf_source(1100 + 100).unwrap().node as usize];
    assert_eq!(graph.sources.describe(node.span).0, "box");
}
