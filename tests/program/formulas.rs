//! What a formula's mistakes do to the whole program.

use crate::test_dir::TestDir;

const QUICK: &str = "-o a.png --size 16x12 --samples 1 --pass mask";

#[test]
fn a_shader_is_a_scene_by_itself_and_is_framed() {
    let shader = "float map(vec3 p) { return 50. * (length(p - vec3(90, 0, 0)) - 4.); }";
    let dir = TestDir::with(&[("ball.frag", shader)]);
    dir.run(&format!("render ball.frag {QUICK}")).succeeded();
    assert_eq!([(8, 6), (0, 0)].map(|at| dir.picture("a.png")[at][0]), [255, 0]);
}

#[test]
fn a_compilers_warning_is_passed_on_from_the_cache_too_and_a_stray_index_is_blamed() {
    let scene = "param n 1\nformula \"\"\"
        float a[4] = {1, 2, 3, 4}, unset;
        a[(int)n] = p.x + 0 * unset;
        return length(p) - a[(int)(2 * n)];
        \"\"\" { bounds 9 9 9 }";
    let dir = TestDir::with(&[("s.kdl", scene)]);
    for _ in 0..2 {
        let outcome = dir.run(&format!("render s.kdl {QUICK} --set n=1e9"));
        outcome.failed_with(1, "the cause may be the formula at s.kdl:2");
        assert!(outcome.stderr.contains("s.kdl:4:9") && outcome.stderr.contains("'unset'"));
    }
}

#[test]
fn a_loop_that_never_ends_is_an_error_and_no_hang() {
    let code = "float x = length(p); while (x < 100) x = x * n + sin(x) * 0.001f; return x;";
    let dir =
        TestDir::with(&[("s.kdl", &format!("param n 1\nformula \"{code}\" {{ bounds 3 3 3 }}"))]);
    dir.run(&format!("render s.kdl {QUICK}")).failed_with(1, "does not finish\n  ┌─ s.kdl:2:1");
}
