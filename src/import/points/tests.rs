use super::read;
use crate::import::data_format::PointFormat::{self, Mmcif, Pdb, Ply, Table};
use crate::import::testing::{assert_refused, compiled_with, gzip, scene_of};
use crate::math::Vec3;
use crate::render::CompiledScene;
use crate::scene::assets::Point;
use crate::testing::assert_near;

const RED: [u8; 3] = [255, 0, 0];
const SLATE: [u8; 3] = [51, 102, 153];

fn points(format: PointFormat, text: &str) -> Vec<Point> {
    read(format, text.as_bytes()).unwrap_or_else(|reason| panic!("{reason} in\n{text}")).all
}

fn point(position: [f64; 3], radius: f64, color: [u8; 3]) -> Point {
    Point { position: position.into(), radius: Some(radius), color: Some(color) }
}

fn pair() -> Vec<Point> {
    vec![point([1234.5, -2.0, 0.25], 0.5, RED), point([4.0, 5.0, 6.0], 1.5, SLATE)]
}

#[test]
fn a_table_is_the_same_however_it_is_saved() {
    for text in [
        "x,y,z,radius,color\n1234.5,-2,0.25,0.5,red\n4,5,6,1.5,#336699",
        "\u{feff}X,Y,Z,Radius,Colour\r\n1234.5,-2,0.25,0.5,red\r\n4,5,6,1.5,#336699\r\n,,,,\r\n",
        "x,y,z,r,color\r1234.5,-2,0.25,0.5,red\r4,5,6,1.5,#336699\r",
        "sep=;\nSurvey of 2026;;\n\nx;y;z;radius;color\n1.234,5;−2;0,25;0,5;red\n4;5;6;1,5;#336699",
        "color\tid\tZ (mm)\tY (mm)\tX (mm)\tdiameter\nred\t1\t0,25\t-2\t1 234,5\t1\n#336699\t2\t6\t5\t4\t3",
        "\"x\", \"y\", \"z\", \"r\", \"color\"\n\"1,234.5\", -2, 2.5E-01, .5,\"rgb(255, 0, 0)\"\n4, 5, 6, 1.5, #336699",
        ",pos_x,pos_y,pos_z,radius,r,g,b\n0,1234.5,-2,0.25,0.5,1,0,0\n1,4,5,6,1.5,0.2,0.4,0.6",
        "//X Y Z Radius Red Green Blue\n1234.5 -2 0.25 0.5 65535 0 0\n# a note\n4  5  6  1.5 13107 26214 39321",
        "name,x,y,z,r,color\n,mm,mm,mm,mm\n#1,1234.5,-2,0.25,0.5,red\n# a note\n#2,4,5,6,1.5,#336699",
        "# X (m) Y (m) Z (m) Radius Rf Gf Bf\n2\n1234.5 -2 0.25 0.5 1 0 0\n4 5 6 1.5 0.2 0.4 0.6",
        "2\nx y z r color\n1234.5 -2 0.25 0.5 red\n4 5 6 1.5 #336699",
        "# 7 8 9\n1234.5 -2 0.25 0.5 red\n# 7 8 9 1 red\n% a note\n4 5 6 1.5 #336699",
        "1234.5, -2, 0.25, 0.5, red\n4, 5, 6, 1.5, #336699",
        "1234.5 -2 0.25 0.5 255 0 0\n4 5 6 1.5 51 102 153",
        "2\n1234,5 -2 0,25 0,5 red\n4 5 6 1,5 #336699",
    ] {
        assert_eq!(points(Table, text), pair(), "{text}");
    }
    let text = "x,y,z,radius,color\n1234.5,-2,0.25,0.5,red\n4,5,6,1.5,#336699";
    let utf16: Vec<_> =
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, gzip(text.as_bytes())] {
        assert_eq!(read(Table, &bytes).unwrap().all, pair());
    }
}

#[test]
fn a_table_with_no_names_is_read_by_its_number_of_columns() {
    let extras =
        |text| points(Table, text).iter().map(|own| (own.radius, own.color)).next().unwrap();
    assert_eq!(extras("east,north,up\n1,2,3"), (None, None));
    assert_eq!(extras("1 2 3 0 0.6 0.8"), (None, None));
    assert_eq!(extras("1 2 3 51 102 153 0 0 1"), (None, Some(SLATE)));
    assert_eq!(points(Table, "1,5 200,5 300,5")[0].position, Vec3::new(1.5, 200.5, 300.5));
    assert_eq!(points(Table, "1, 2, 3\n4.5, 5, 6")[1].position.x, 4.5);
    assert_eq!(extras("1 2 3 4"), (Some(4.0), None));
    assert_eq!(extras("1 2 3 red"), (None, Some(RED)));
    assert_eq!(extras("1 2 3 51 102 153"), (None, Some(SLATE)));
    assert_eq!(extras("1 2 3 0 0 1\n2 2 3 0.6 -0.8 0"), (None, None));
    assert_eq!(extras("3\n1 2 3 4\n1 2 3 4\n1 2 3 4"), (Some(4.0), None));
}

#[test]
fn what_is_unclear_or_wrong_is_named() {
    for (format, text, words) in [
        (Table, "", "no row starts with three numbers"),
        (Table, "x,y,z", "it has no points"),
        (Table, "x\ty\tz\n1,234\t2\t3", "`1,234` in line 2 may have a decimal comma"),
        (Table, "x;y;z\n1,5;2;3\n\n1.5;2;3", "line 4 has `1.5` where a number belongs"),
        (Table, "x,y,z\r\n1,2,3\r\n\r\n1,5,2,5,3,5", "line 4 has 6 fields"),
        (Table, "x,y,z\r1,2,3\r#N/A,2,3", "line 3 has `#N/A`"),
        (Table, "name,x,y,z\na,1,2,3\nTotal,1,2,3", "line 3 is a total"),
        (Table, "0,1,2\n1.5,2.5,3.5", "or the numbers of the columns"),
        (Table, "x,y,radius\n1,2,3", "does not say which columns"),
        (Table, "x_m,y_m,z_m,Diameter (mm)\n1,2,3,4", "in m and in mm"),
        (Table, "1 2 3 1200\n1.1 2 3 860", "seems to be no radius"),
        (Table, "1\n\nO 0 0 0\nH 1 0 0", "it claims 1 atoms, and holds 2"),
        (Table, "x,y,z\n1,,3", "line 2 has no coordinate in column 2"),
        (Table, "1,oops,3\n1,2,3", "line 1 does not start with three numbers"),
        (Table, "id,a,b,c\n1,2,3,4", "does not say which columns are the position"),
        (Table, "x,y,z,x\n1,2,3,4", "two columns are named `x`"),
        (Table, "1 2 3 4 5", "it has 5 columns"),
        (Table, "1 2 3 255 0 0 17.5", "are no colours"),
        (Table, "x,y,z,color\n1,2,3,tomatoe", "`tomatoe` for a colour"),
        (Table, "x y z r\n1 2 3 -1", "point 1 has the radius -1"),
        (Table, "1 2 1e12", "beyond"),
        (Table, "3\nwater\nO 0 0 0\nH 1 0 0", "it claims 3 atoms, and holds 2"),
        (Pdb, "HEADER\nEND", "no atoms"),
        (Pdb, "HEADER\nATOM      1  N   GLY A   1       0.000   0.0", "line 2 lacks"),
        (Mmcif, "data_x\n_atom_site_fract_x 1", "no mmCIF"),
        (
            Mmcif,
            "loop_\n_atom_site.Cartn_x\n_atom_site.Cartn_y\n_atom_site.Cartn_z\n1 2 3\n1 2",
            "line 6 is cut short",
        ),
    ] {
        let reason = read(format, text.as_bytes()).expect_err(text);
        assert!(reason.contains(words), "{reason}");
    }
}

#[test]
fn points_that_cannot_show_are_left_out_with_a_warning() {
    let found = read(Table, b"1 2 3 1\nnan nan nan 1\n1 2 3 0").unwrap();
    assert_eq!(found.all.len(), 1);
    assert_eq!(
        found.warnings,
        ["has 1 point with no position (left out)", "has 1 point of radius 0 (left out)"]
    );
}

#[test]
fn points_with_no_radius_touch_their_neighbours() {
    let grid: String =
        (0..400).map(|at| format!("{} {} 7\n", 3 * (at % 20), 3 * (at / 20))).collect();
    for (text, radius) in [(&*grid, 1.5), ("0 0 0\n0 0 4\n0 0 4\n0 0 100", 2.0), ("5 5 5", 1.0)] {
        assert_eq!(read(Table, text.as_bytes()).unwrap().usual_radius, radius);
    }
}

fn cloud(encoding: &str) -> String {
    format!(
        "ply\nformat {encoding} 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\n\
         property float radius\nproperty uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n"
    )
}

#[test]
fn a_ply_with_no_faces_is_points() {
    let text = cloud("ascii") + "1234.5 -2 0.25 0.5 255 0 0\n4 5 6 1.5 51 102 153\n";
    let mut binary = cloud("binary_little_endian").into_bytes();
    for Point { position, radius, color } in pair() {
        binary.extend(
            position.push(radius.unwrap()).iter().flat_map(|&own| (own as f32).to_le_bytes()),
        );
        binary.extend(color.unwrap());
    }
    for bytes in [text.as_bytes(), &binary] {
        assert_eq!(read(Ply, bytes).unwrap().all, pair());
        assert_eq!(scene_of(&[("scan.ply", bytes)]).unwrap().points().count(), 1);
    }
    assert_eq!(points(Ply, &text.replace("4 5 6", "nan -nan NaN")), pair()[..1]);
    assert_refused(compiled_with("mesh \"a.ply\"", &[("a.ply", &binary)]), "1:6", "`points` shows");
}

/// Nitrogen, the first place of a carbon, and calcium, in Jmol's colours.
fn three_atoms() -> Vec<Point> {
    vec![
        point([1.0, -2.5, 3.0], 1.55, [48, 80, 248]),
        point([-100.125, -200.25, 0.0], 1.7, [144, 144, 144]),
        point([9.0, 9.0, 9.0], 2.31, [61, 255, 0]),
    ]
}

#[test]
fn a_molecule_is_its_first_model_with_each_atom_once() {
    let pdb = "HEADER    A TEST\nMODEL        1
ATOM      1  N   GLY A   1       1.000  -2.500   3.000  1.00  0.00           N
ATOM  *****  CA BGLY A   1    -100.125-200.250   0.000  0.50  0.00           C
ATOM      3  CA CGLY A   1       0.000   0.000   0.000  0.50  0.00           C
HETATM    4 CA    CA A   2       9.000   9.000   9.000  1.00  0.00          CA
ENDMDL\nMODEL        2
ATOM      1  N   GLY A   1       7.000   7.000   7.000  1.00  0.00           N
ENDMDL";
    let bare: String =
        pdb.lines().flat_map(|line| [line.get(..54).unwrap_or(line), "\r\n"]).collect();
    let mmcif = "data_test\n_struct.title 'A test'\n#\nloop_\n_atom_site.group_PDB\n_atom_site.type_symbol
_atom_site.label_atom_id\n_atom_site.label_alt_id\n_atom_site.label_seq_id\n_atom_site.Cartn_x\n_atom_site.Cartn_y
_atom_site.Cartn_z\n_atom_site.pdbx_PDB_model_num
ATOM N N . 1 1.000 -2.500 3.000 1
ATOM C \"C5'\" B 1 -100.125
  -200.250 0.000 1
ATOM C \"C5'\" C 1 0 0 0 1
HETATM CA 'CA 1' . . 9 9 9 1
ATOM N N . 1 7 7 7 2
#\nloop_\n_other.id\n1";
    let named = "3\nVMD Properties=species:S:1:id:I:1:pos:R:3\nNZ 1 1 -2.5 3\nCA 2 -100.125 -200.25 0\nCAL 3 9 9 9";
    let xyz = "3\n\nN 1 -2.5 3\n6 -100.125 -200.25 0\nCa1 9 9 9 0.5\n3\n\nN 7 7 7";
    let gamess = "3\n\nN 7.0 1 -2.5 3\nCARBON 6.0 -100.125 -200.25 0\nCA1 20 9 9 9";
    assert_eq!(points(Table, gamess), three_atoms());
    for (format, text) in [(Pdb, pdb), (Pdb, &bare), (Mmcif, mmcif), (Table, xyz), (Table, named)] {
        assert_eq!(points(format, text), three_atoms(), "{text}");
    }
}

#[test]
fn a_molecule_of_many_runs_keeps_its_order() {
    let atoms = || (0..9000).map(f64::from);
    let pdb: String = atoms()
        .map(|x| format!("ATOM      1  O   HOH A   1    {x:8.3}   0.000   0.000\n"))
        .collect();
    let rows: String = atoms().map(|x| format!("ATOM {x} 0\n0\n")).collect();
    let names =
        ["group_PDB", "Cartn_x", "Cartn_y", "Cartn_z"].map(|name| format!("_atom_site.{name}\n"));
    for found in [points(Pdb, &pdb), points(Mmcif, &format!("loop_\n{}{rows}", names.concat()))] {
        assert!(found.iter().map(|own| own.position.x).eq(atoms()));
    }
}

fn with_pair(kdl: &str) -> CompiledScene {
    compiled_with(kdl, &[("a.csv", b"x,y,z,radius,color\n0,0,0,0.5,red\n3,0,0,1,#808080")]).unwrap()
}

#[test]
fn points_are_the_spheres_that_could_be_written_out() {
    for (bulk, written) in [
        ("points \"a.csv\"", "sphere 0.5; move x=3 { sphere 1 }"),
        (
            "points \"a.csv\" smooth=2 factor=2",
            "union smooth=2 { sphere 1; move x=3 { sphere 2 } }",
        ),
        (
            "extrude 1 { scatter \"a.csv\" turn=360 { circle 1 } }",
            "extrude 1 { circle 0.5; move x=3 { circle 1 } }",
        ),
        ("points \"a.csv\" radius=0.2", "sphere 0.2; move x=3 { sphere 0.2 }"),
        (
            "scatter \"a.csv\" index=i { box 1 1 \"1 + i\" }",
            "box 0.5 0.5 0.5; move x=3 { box 1 1 2 }",
        ),
    ] {
        let [bulk, written] = [bulk, written].map(with_pair);
        for p in (0..20).map(|step| Vec3::new(0.2 * f64::from(step), 0.3, 0.9)) {
            assert_near(bulk.sample(p).0, written.sample(p).0, 1e-12);
        }
    }
}

#[test]
fn a_files_colours_show_unless_the_material_has_its_own() {
    let at_grey = |kdl: &str| with_pair(kdl).sample(Vec3::new(4.0, 0.0, 0.0)).1;
    assert_near(at_grey("points \"a.csv\"").color.y, 0.2159, 1e-4);
    let metal = at_grey("material a metallic=1; scatter \"a.csv\" material=a { sphere 1 }");
    assert_eq!((metal.metallic, metal.color), (1.0, at_grey("points \"a.csv\"").color));
    assert_eq!(at_grey("material a color=blue; points \"a.csv\" material=a").color, Vec3::z());
}
