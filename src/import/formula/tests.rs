use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::error::Result;
use crate::import::testing::{assert_refused, scene_of};
use crate::scene::Scene;

fn shader(text: &str) -> Result<Scene> {
    scene_of(&[("a.glsl", text.as_bytes())])
}

/// The translation of a shader that the scene names with these properties.
fn translated(properties: &str, text: &str) -> Result<String> {
    let kdl = format!("param size 1; formula file=\"a.frag\" {properties}");
    let scene = scene_of(&[("s.kdl", kdl.as_bytes()), ("a.frag", text.as_bytes())])?;
    Ok(scene.bind(&Default::default())?.formulas().map(|it| it.code.text.clone()).collect())
}

#[test]
fn a_mistake_in_glsl_is_found_at_its_place() {
    for (body, column, words) in [
        ("return lenght(p);", 8, "did you mean `length`?"),
        ("return p.x - radius;", 14, "unknown name `radius`"),
        ("return p;", 8, "this is a `vec3`, where a `float` is needed"),
        ("return p.w;", 10, "a `vec3` has no `.w`"),
        ("return p.x + p.xy * p;", 19, "`*` does not take a `vec2` and a `vec3`"),
        ("return p.x % 2.;", 12, "`mod(x, y)`"),
        ("return max(p.xy, p).x;", 8, "does not take (vec2, vec3)"),
        ("return vec3(1, 2).x;", 8, "a `vec3` cannot be made of (int, int)"),
        ("float a = 1. return a;", 14, "not valid GLSL"),
        ("return p.x \u{2212} 1.;", 12, "no such character"),
        ("float größe; return 1.;", 7, "only A to Z"),
        ("float a[2]; return a[2];", 22, "has no element 2"),
        ("int n = 2; float a[n]; return 1.;", 20, "no size for an array"),
        ("const float a = 1.; a = 2.; return a;", 21, "cannot be assigned to"),
        ("p.xx = p.yz; return 1.;", 1, "names a component twice"),
        ("float a; float a; return a;", 16, "declared twice"),
        ("return map(p.zxy);", 8, "`map` calls itself"),
        ("break; return 1.;", 1, "in no loop"),
        ("return fwidth(p.x);", 8, "only a pixel has"),
        ("return gl_FragCoord.x;", 8, "only a pixel has"),
        ("return texture(iChannel1, p.xy).r;", 16, "iChannel1=\"noise.png\""),
        ("float a[1000000]; return 1.;", 8, "too many numbers"),
        ("#include \"common.glsl\"", 2, "all its code is in one file"),
    ] {
        let text = format!("// A comment.\r\nfloat map(vec3 p) {{\r\n{body}\r\n}}");
        assert_refused(shader(&text), &format!("a.glsl:3:{column}"), words);
    }
    assert_refused(shader("float map(vec3 p) { p.x; }"), "a.glsl:1:7", "`map` returns nothing");
    assert_refused(
        shader("uniform float r; float de(vec3 p) { return r; }"),
        "1:15",
        "param \"r\"",
    );
    let inline = "formula language=glsl \"\"\"\n  float a = 1.;\n  return b;\n  \"\"\"";
    assert_refused(Scene::from_kdl("s", inline), "s:3:10", "unknown name `b`");
}

#[test]
fn the_distance_function_is_found_by_its_name_or_is_asked_for() {
    let named = |names: &[&str]| -> String {
        names.iter().map(|name| format!("float {name}(vec3 p) {{ return p.x; }}\n")).collect()
    };
    for (names, properties, taken) in [
        (&["sdBox", "map", "f"][..], "", "map"),
        (&["sdBox", "scene_SDF"], "", "scene_SDF"),
        (&["sdBox", "f"], "", "f"),
        (&["teapot"], "", "teapot"),
        (&["map", "DE"], "entry=DE", "DE"),
    ] {
        let code = translated(properties, &named(names)).unwrap();
        assert!(names.iter().all(|name| code.contains(&format!("_{name}(")) == (*name == taken)));
    }
    assert_refused(
        shader(&named(&["map", "sdBox", "DE"])),
        "3:7",
        "could be the distance: DE, map",
    );
    assert_refused(translated("entry=mop", &named(&["map"])), "1:37", "did you mean `map`?");
    assert_refused(shader("void main() {}"), "1:1", "no distance function");
}

#[test]
fn the_rest_of_a_shader_is_ignored_however_it_is_written() {
    let text = "#version 300 es
        precision highp float;
        /** Stars. **/ // größe
        #define TWICE(x) (2. * (x))
        struct hit { float d; };
        uniform samplerCube sky;
        const int BITS = findMSB(8); void f(float a[BITS]) {} float f(float x) { return x; }
        \u{a0}\u{a0}float map(vec3 p) { for (;;) { f(1.); break; } hit hit = hit(TWICE(TWICE(p.x))); return hit.d + 1e-20+size; };
        void mainImage(out vec4 c, vec2 at) { vec4 sample = texture(sky, dFdx(gl_FragCoord.xyz)); }";
    assert!(!translated("", text).unwrap().contains("sky"));
}

#[test]
fn the_distance_is_the_part_that_normals_are_taken_from() {
    let text = |uses: &str| {
        format!("vec4 map(vec3 p) {{ return p.xyzz; }} float n(vec3 p) {{ return {uses}; }}")
    };
    let is_last =
        |properties, uses| translated(properties, &text(uses)).unwrap().contains("_result.s3");
    assert!(is_last("", "map(p).w + map(p).w + map(p).w") && is_last("distance=result.a", "1."));
    assert!(!is_last("", "map(p).w") && !is_last("", "map(p).w + map(p).w + map(p).w + map(p).x"));
}

#[test]
fn a_global_that_nothing_sets_gets_a_warning_until_the_node_sets_it() {
    let text = b"float r; void init() { r = 1.; } float map(vec3 p) { return length(p) - r; }";
    let warnings =
        |kdl: &[u8]| scene_of(&[("s.kdl", kdl), ("a.glsl", text)]).unwrap().warnings().concat();
    assert!(warnings(b"formula file=a.glsl").starts_with("`r` is 0"));
    assert_eq!(warnings(b"formula file=a.glsl setup=\"init()\""), "");
}

#[test]
fn what_the_picture_cannot_set_is_an_error_unless_the_global_has_a_value() {
    let text = |first: &str| {
        format!(
            "float r{first}; float map(vec3 p) {{ return length(p) - r; }}
void mainImage(out vec4 c, vec2 at) {{ r = fwidth(at.x); c.x = map(at.xyy); }}"
        )
    };
    assert_refused(shader(&text("")), "a.glsl:2:43", "this sets `r`");
    assert!(translated("setup=\"r = 1.\"", &text("")).is_ok());
    let warnings = shader(&text(" = 1.")).unwrap().warnings().concat();
    assert!(warnings.starts_with("globals keep their first values"), "{warnings}");
}

#[test]
fn code_that_would_take_for_ever_to_expand_or_to_inline_is_refused() {
    let each = |line: fn(usize) -> String| (0..40).map(line).collect::<String>();
    let calls = each(|n| format!("float f{}(float x) {{ return f{n}(x) + f{n}(-x); }}\n", n + 1));
    let text = format!(
        "float f0(float x) {{ return x; }}\n{calls} float map(vec3 p) {{ return f40(p.x); }}"
    );
    assert_refused(shader(&text), "", "too many operations");
    let macros = each(|n| format!("#define M{} M{n} M{n}\n", n + 1));
    assert_refused(shader(&format!("{macros}M40")), "", "too many words");
    assert_refused(shader(&format!("#define M0\n{macros}M40")), "", "too many words");
    let nested = format!("#define F(x) x x x x\n{}1{}", "F(".repeat(20), ")".repeat(20));
    assert_refused(shader(&nested), "", "too many words");
    assert_refused(shader(&format!("#if {}", "(".repeat(400_000))), "", "inside one another");
    let copies = "g().a[0] + ".repeat(100);
    let text = format!(
        "struct S {{ float a[4000]; }} s; S g() {{ return s; }} float de(vec3 p) {{ return {copies}1.; }}"
    );
    assert_refused(shader(&text), "", "too many operations");
    let text = format!("float map(vec3 p) {{ return {}1.; }}", "- ".repeat(5000));
    assert_refused(shader(&text), "", "inside one another");
}

#[test]
fn a_shader_with_words_swapped_at_random_is_translated_or_refused() {
    let (mut words, mut random) = (super::tokens::tokens(SEMANTICS), StdRng::seed_from_u64(1));
    // Other signs in their place would seldom get past the parser.
    words.retain(|word| word.text.starts_with(char::is_alphanumeric));
    let is_translated = |_: &usize| {
        let [old, new] = [0; 2].map(|_| words[random.random_range(0..words.len())]);
        let text = [&SEMANTICS[..old.at], new.text, &SEMANTICS[old.at + old.text.len()..]].concat();
        let outcome =
            shader(&text.replace("iChannel2", "iChannel0").replace("check_pictures();", ""));
        // A reader that panics gives this error.
        assert!(
            outcome.as_ref().err().is_none_or(|it| !it.to_string().contains("parser failed")),
            "{text}"
        );
        outcome.is_ok()
    };
    assert!((1..300).contains(&(0..300).filter(is_translated).count()));
}

pub(super) const SEMANTICS: &str = include_str!("semantics.glsl");

#[test]
fn mistakes_in_opencl_that_would_compile_are_refused() {
    let scene = |code: &str| Scene::from_kdl("s", &format!("formula \"\"\"\n{code}\n\"\"\""));
    let ball = "float sdf(float3 p) { return ball(p); }";
    for (helper, place, words) in [
        ("float ball(float3 p) { float d = length(p) - 1; }", "s:2:7", "`ball` returns nothing"),
        (
            "float ball(float3 p) { return length(p - (2.f, .2f, .5f)); }",
            "s:2:42",
            "(float3)(1, 2, 3)",
        ),
        ("float ball(float3 p) { return p.x > 1 ? ball(p / 2) : p.x; }", "s:2:41", "calls itself"),
    ] {
        assert_refused(scene(&format!("{helper}\n{ball}")), place, words);
    }
    for helper in [
        "float unused(float x) { } float ball(float3 p) { return length(p - (float3)(1, 2, 3)); }",
        "#define V(a) (float3)a\nvoid inline f() { } float ball(float3 p) { f(); return V((1, 2, 3)).x; }",
        "float ball(float3 p) { float a; return (a = p.x, a * a) + length(p - (1, 1, 1)); }",
    ] {
        scene(&format!("{helper}\n{ball}")).unwrap();
    }
    assert_refused(scene("float sdf(vec3 p) { return p.x; }"), "s:1:1", "language=\"glsl\"");
    let ids = "material m; formula \"p.x\" { id 1 material=m }";
    assert_refused(Scene::from_kdl("s", ids), "s:1:13", "gives no id");
}
