#!/usr/bin/env python3
"""Writes a made-up virus capsid as mmCIF, to time large molecules with. It needs NumPy.

Usage: scripts/make-molecule.py FILE.cif [ATOMS]
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]

ATOMS_PER_CHAIN = 1800
# In ångströms. A protein has one atom other than hydrogen in about 17 cubic ones.
BOND, CONTACT, CHAIN_RADIUS = 1.5, 2.2, 20.0
ELEMENTS = "NCCOCCCO"
COLUMNS = [
    "group_PDB",
    "id",
    "type_symbol",
    "label_atom_id",
    "label_alt_id",
    "label_comp_id",
    "label_asym_id",
    "label_seq_id",
    "Cartn_x",
    "Cartn_y",
    "Cartn_z",
    "occupancy",
    "B_iso_or_equiv",
    "pdbx_PDB_model_num",
]


def chain(random: np.random.Generator) -> Points:
    """A branching walk that avoids itself and stays within a ball."""
    atoms, count = np.zeros((ATOMS_PER_CHAIN, 3)), 1
    while count < ATOMS_PER_CHAIN:
        parent = count - 1 if random.random() < 0.5 else random.integers(count)
        step = random.normal(size=3)
        atom = atoms[parent] + BOND * step / np.linalg.norm(step)
        contacts = np.sum(np.linalg.norm(atoms[:count] - atom, axis=1) < CONTACT)
        if contacts == 1 and np.linalg.norm(atom) < CHAIN_RADIUS:
            atoms[count], count = atom, count + 1
    return atoms


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    total = int(sys.argv[2]) if len(sys.argv) == 3 else 2_500_000
    random = np.random.default_rng(1)
    shape, chains = chain(random), -(-total // ATOMS_PER_CHAIN)
    shell = 0.55 * CHAIN_RADIUS * chains**0.5
    with Path(sys.argv[1]).open("w") as file:
        file.write("data_capsid\nloop_\n")
        file.writelines(f"_atom_site.{name}\n" for name in COLUMNS)
        for index in range(chains):
            # The chains lie on a Fibonacci spiral, each turned at random.
            height, angle = 1 - (2 * index + 1) / chains, index * np.pi * (3 - 5**0.5)
            ring = (1 - height**2) ** 0.5
            centre = shell * np.array(
                [ring * np.cos(angle), height, ring * np.sin(angle)]
            )
            turn, _ = np.linalg.qr(random.normal(size=(3, 3)))
            first = index * ATOMS_PER_CHAIN
            for at, (x, y, z) in enumerate(
                (shape @ turn + centre)[: total - first].tolist()
            ):
                element = ELEMENTS[at % len(ELEMENTS)]
                file.write(
                    f"ATOM {first + at + 1} {element} {element}{at % 8} . UNK C{index} "
                    f"{at // 8 + 1} {x:.3f} {y:.3f} {z:.3f} 1.00 0.00 1\n"
                )


if __name__ == "__main__":
    main()
