//! `scatter` over surfaces, and scenes that are large enough to be built on all cores.

use crate::import::testing::{assert_refused, binary_stl, compiled_with, cuboid, png};
use crate::math::Vec3;
use crate::render::CompiledScene;
use crate::scene::graph::NodeKind;
use crate::testing::{assert_near, compiled};

/// Where the copies of the scene's one `scatter` are.
fn sites(compiled: &CompiledScene) -> Vec<Vec3> {
    let graph = &compiled.graph;
    let position = |node: usize| match graph.nodes[node].kind {
        NodeKind::Move(position) => position,
        ref other => panic!("a copy starts with {other:?}"),
    };
    graph.children(1).map(position).collect()
}

fn sites_over(over: &str) -> Vec<Vec3> {
    sites(&compiled(&format!("scatter {{ over {over}; sphere 0.01 }}")))
}

fn share(sites: &[Vec3], is_counted: impl Fn(&Vec3) -> bool) -> f64 {
    sites.iter().filter(|&site| is_counted(site)).count() as f64 / sites.len() as f64
}

#[test]
fn copies_lie_on_the_surface_in_proportion_to_area() {
    // Two boxes that touch, with an area of 2 x (4 + 8 + 2). Their hidden faces have none.
    let solid = "scale 1 2 1 { mirror x { move x=1 { box 2 0.5 2 } } }";
    let (sites, truth) = (sites_over(&format!("4000 {{ {solid} }}")), compiled("box 4 1 2"));
    assert_eq!(sites.len(), 4000);
    sites.iter().for_each(|&site| assert_near(truth.sample(site).0, 0.0, 1e-4));
    for (axis, half_side, area) in [(0, 2.0, 4.0), (1, 0.5, 16.0), (2, 1.0, 8.0)] {
        assert_near(share(&sites, |site| site[axis].abs() > half_side - 1e-4), area / 28.0, 0.02);
    }
}

#[test]
fn a_wall_that_is_thinner_than_the_search_takes_its_share() {
    let sites = sites_over("4000 { box 2 0.001 2; move y=2 { box 1 1 1 } }");
    assert_near(share(&sites, |site| site.y < 1.0), 8.0 / 14.0, 0.03);
}

#[test]
fn a_steep_heightmap_and_a_far_mesh_take_copies_too() {
    // The left half is flat, and the right rises by 3 in 1.
    let ramp =
        image::ImageBuffer::from_fn(3, 2, |x, _| image::Luma([[0u16, 0, 65_535][x as usize]]));
    let part = binary_stl(&cuboid([-1.0; 3], [1.0; 3]));
    let files = [("a.png", &png(ramp)[..]), ("a.stl", &part)];
    let over = |over: &str| {
        sites(&compiled_with(&format!("scatter {{ over {over}; sphere 1 }}"), &files).unwrap())
    };

    let sites = over("2000 steepest=80 lowest=-1.4 { heightmap \"a.png\" 2 3 2 }");
    sites.iter().for_each(|site| assert_near(site.y, 3.0 * site.x - 1.5, 1e-3));
    assert_near(share(&sites, |site| site.y > 0.05), 0.5, 0.04);
    let sites = over("100 { move x=5e7 { mesh \"a.stl\" } }");
    assert_eq!(sites.len(), 100);
    sites.iter().for_each(|site| assert_near((site - 5e7 * Vec3::x()).amax(), 1.0, 1e-3));
}

#[test]
fn copies_keep_to_their_slope_their_heights_and_their_spacing() {
    let cap = sites_over("500 steepest=60 highest=0.9 { sphere 1 }");
    assert!(cap.len() == 500 && cap.iter().all(|site| (0.499..=0.9).contains(&site.y)));
    assert_eq!(sites_over("50 lowest=3 { box 1000 1 1000; move y=2 { box 2 4 2 } }").len(), 50);
    assert!(sites_over("5 lowest=2 { sphere 1 }").is_empty());

    // Random discs jam when they cover 55% of a plane.
    let spaced = sites_over("100000 spacing=0.2 { sphere 1 }");
    assert!((180..230).contains(&spaced.len()), "{}", spaced.len());
    for (index, site) in spaced.iter().enumerate() {
        assert!(spaced[..index].iter().all(|other| (other - site).norm() >= 0.2));
    }
}

#[test]
fn more_copies_leave_the_first_in_place_and_a_seed_moves_them() {
    let few = sites_over("20 { torus 1 0.3 }");
    assert_eq!(few, sites_over("9000 { torus 1 0.3 }")[..20]);
    assert_ne!(few, sites(&compiled("scatter seed=1 { over 20 { torus 1 0.3 }; sphere 1 }")));
}

#[test]
fn copies_stand_along_the_normal_or_upright() {
    for (up, axis) in [("y", 1), ("z", 2)] {
        let pins = |flag: &str| {
            compiled(&format!(
                "scatter turn=360 {{ over 30 spacing=0.5 {flag} {{ box 4 4 4 }}; move {up}=0.2 {{ sphere 0.01 }} }}; up {up}"
            ))
        };
        let (tilted, upright) = (pins(""), pins("upright=#true"));
        for site in sites(&tilted) {
            let normal = Vec3::ith(site.iamax(), site[site.iamax()].signum());
            assert_near(tilted.sample(site + 0.2 * normal).0, -0.01, 1e-4);
            assert_near(upright.sample(site + Vec3::ith(axis, 0.2)).0, -0.01, 1e-9);
        }
    }
}

#[test]
fn sizes_vary_by_their_share() {
    let scene = compiled("scatter vary=0.25 { over 300 { sphere 100 }; sphere 0.01 }");
    let radii: Vec<_> =
        sites(&scene).into_iter().map(|site| -100.0 * scene.sample(site).0).collect();
    assert_near(radii.iter().copied().fold(1.0, f64::min), 0.75, 0.01);
    assert_near(radii.iter().copied().fold(1.0, f64::max), 1.25, 0.01);
}

#[test]
fn a_scatter_that_cannot_be_is_refused_at_its_line() {
    for (text, place, words) in [
        ("scatter { sphere 1 }", "1:1", "either a file of points, or one `over`"),
        ("scatter { over 5 { plane }; sphere 1 }", "1:11", "no end"),
        ("scatter { over 5 { formula \"p.y\" { bounds 1 1 1 } }; sphere 1 }", "1:11", "a formula"),
        ("scatter { over 5 { cloud { sphere 1 } }; sphere 1 }", "1:20", "only solid shapes"),
        ("scatter \"a.png\" { sphere 1 }", "1:9", "must end with .csv"),
        (
            "for i 0 99 { scatter { over 0 { for j 0 \"1e6 + i\" { } }; sphere 1 } }",
            "1:33",
            "too large",
        ),
        ("over 5 { sphere 1 }", "1:1", "right in a `scatter`"),
        (
            "define a { if 1 { scatter { over 1 { a }; sphere 1 } } }; a",
            "1:29",
            "too many `over` nodes",
        ),
    ] {
        assert_refused(compiled_with(text, &[]), place, words);
    }
}

#[test]
fn a_large_scene_is_the_same_on_all_cores_as_on_one() {
    // A `part` keeps binding on one thread, and a `repeat` lowering, though this one has no copies.
    let scene = |group: &str, nothing: &str| {
        let item = format!(
            "{group} {{ {nothing}; move \"rand(i)\" \"rand(-i)\" i {{ pair i {{ box 1 1 \"1 + rand(i)\" }} }} }}"
        );
        let listed: String = (0..1500).map(|index| format!("let i={index}; {item}\n")).collect();
        compiled(&format!(
            "material a {{ noise }}; material b {{ checker }}
             define pair n {{ if \"n % 3 < 1\" {{ twist n material=b {{ children }} }}; sphere 1; if \"n % 500 < 1\" {{ plane }} }}
             rotate x=10 material=a {{ subtract smooth=0.1 {{ box 9 9 9; for i 0.1 3000 {{ {item} }} }} }}
             for i 0 3000 {{ {item} }}
             union chamfer=0.2 {{ let i=7; {} }}; union {{ {listed} }}",
            format!("{item}\n").repeat(2000)
        ))
        .sdf
    };
    let (forked, single) = (scene("union", "union { }"), scene("part p", "repeat x=1 count=0 { }"));
    assert!(forked.shape_count > 10_000 && forked.plane_count > 5);
    assert!(forked.body == single.body && forked.bounds == single.bounds);
    let bytes = |sdf: &crate::sdf::Sdf| {
        [bytemuck::cast_slice::<_, u8>(&sdf.records), bytemuck::cast_slice(&sdf.materials)].concat()
    };
    assert!(bytes(&forked) == bytes(&single));
}

#[test]
fn a_mistake_in_a_late_turn_is_the_first_and_names_that_turn() {
    let outcome = compiled_with("for i 0 50000 { move x=i { sphere \"30000 - i\" } }", &[]);
    assert_refused(outcome, "1:35", "in turn 30000 of the loop");
}

#[test]
fn a_large_scene_may_take_more_steps_than_a_small_one() {
    let sum = vec!["i"; 80].join(" + ");
    assert_eq!(
        compiled(&format!("for i 0 1300000 {{ if \"{sum} < 1\" {{ sphere 1 }} }}")).sdf.shape_count,
        1
    );
}
