"""Conversion of SMILES strings to graphs, with atom and bond features in a fixed vocabulary."""

import re
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.validation.limits import check_feature_limits, check_limit
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.ops.csr import counts_to_ptr

try:
    from rdkit import Chem, rdBase
except ImportError as error:
    raise InputError("Reading SMILES needs RDKit. Install it with: pip install 'weakgraph[chem]'") from error

OTHER = "other"
# Saved models identify features by these names. The last category takes every value that is not listed.
ATOM_VOCABULARY: dict[str, tuple[Any, ...]] = {
    "atom_element": (
        *("H", "Li", "B", "C", "N", "O", "F", "Na", "Mg", "Al", "Si", "P", "S", "Cl", "K", "Ca"),
        *("Fe", "Cu", "Zn", "As", "Se", "Br", "Sn", "I", "Pt", "Hg", OTHER),
    ),
    "atom_degree": (0, 1, 2, 3, 4, 5, OTHER),
    "atom_charge": (-2, -1, 0, 1, 2, OTHER),
    "atom_hydrogens": (0, 1, 2, 3, 4, OTHER),
    "atom_hybridization": ("SP", "SP2", "SP3", "SP3D", "SP3D2", OTHER),
    "atom_aromatic": (False, True),
    "atom_in_ring": (False, True),
}
BOND_VOCABULARY: dict[str, tuple[Any, ...]] = {
    "bond_type": ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC", OTHER),
    "bond_conjugated": (False, True),
    "bond_in_ring": (False, True),
}
MAX_SMILES_LENGTH = 5_000
"""Ring perception is superlinear in the size of a molecule."""
# RDKit silently truncates a string at a newline or at trailing non-ASCII characters.
_PARSABLE = re.compile(rf"[!-~]{{1,{MAX_SMILES_LENGTH}}}")
_STEREO_OR_ISOTOPE = re.compile(r"[@/\\]|\[\d")


class _CategoryEncoder:
    """One-hot encodes rows of feature values. Few rows are distinct, so each is looked up only once."""

    def __init__(self, vocabulary: Mapping[str, Sequence[Any]]) -> None:
        self.vocabulary = vocabulary
        self.names = [(name, str(value)) for name, values in vocabulary.items() for value in values]
        self.row_indices: dict[tuple[Any, ...], int] = {}
        self.rows = array("q")

    def append_row(self, *values: Any) -> None:
        self.rows.append(self.row_indices.setdefault(values, len(self.row_indices)))

    def encode_rows(self) -> Tensor:
        columns = {name: index for index, name in enumerate(self.names)}
        one_hot = np.zeros((len(self.row_indices), len(columns)), bool)
        for values, index in self.row_indices.items():
            for name, value in zip(self.vocabulary, values, strict=True):
                category = (name, str(value))
                one_hot[index, columns[category if category in columns else (name, OTHER)]] = True
        return torch.from_numpy(one_hot[np.asarray(self.rows)])


def featurize_molecules(strings: Iterable[str], subject: str) -> tuple[RawGraphs, np.ndarray]:
    """Return an unlabeled graph per valid SMILES, and a mask of the valid `strings`.

    Stereochemistry and isotopes are not features, so stereoisomers count as duplicates.
    """
    parameters: Any = Chem.SmilesParserParams()
    # By default, "CC O" is ethane with the name "O".
    parameters.parseName = parameters.allowCXSMILES = False
    atoms, bonds = _CategoryEncoder(ATOM_VOCABULARY), _CategoryEncoder(BOND_VOCABULARY)
    endpoints, sizes, stereo_count = array("q"), [], 0
    with rdBase.BlockLogs():
        for text in strings:
            molecule = Chem.MolFromSmiles(text, parameters) if _PARSABLE.fullmatch(text) else None
            sizes.append(0 if molecule is None else molecule.GetNumAtoms())
            if molecule is not None:
                stereo_count += bool(_STEREO_OR_ISOTOPE.search(text))
                _append_molecule(molecule, atoms, bonds, endpoints)
                check_feature_limits(subject, len(atoms.rows), len(atoms.names))
    check_limit(subject, "edge feature values (edges × features)", len(endpoints) * len(bonds.names))
    atom_counts = torch.tensor(sizes, dtype=torch.long)
    is_valid = atom_counts > 0
    edge_index = torch.from_numpy(np.array(endpoints, np.int64)).reshape(-1, 2).T
    raw = RawGraphs(
        level="graph",
        attributes=torch.empty(len(atoms.rows), 0),
        attribute_names=[],
        types=atoms.encode_rows(),
        type_names=atoms.names,
        edge_index=torch.cat([edge_index, edge_index.flip(0)], 1),
        edge_attributes=torch.empty(len(endpoints), 0),
        edge_types=bonds.encode_rows().repeat(2, 1),
        edge_type_names=bonds.names,
        ptr=counts_to_ptr(atom_counts[is_valid]),
        labels=torch.full((int(is_valid.sum()),), -1),
        class_names=(),
    )
    if stereo_count:
        raw.notes.append(f"molecules whose stereochemistry or isotopes are not used: {stereo_count:,}")
    return raw, is_valid.numpy()


def _append_molecule(
    molecule: Any, atoms: _CategoryEncoder, bonds: _CategoryEncoder, endpoints: array[int]
) -> None:
    offset = len(atoms.rows)
    # Indexing is faster than the Python iterators that GetAtoms and GetBonds return.
    for atom in map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())):
        atoms.append_row(
            atom.GetSymbol(),
            atom.GetDegree(),
            atom.GetFormalCharge(),
            atom.GetTotalNumHs(),
            atom.GetHybridization(),
            atom.GetIsAromatic(),
            atom.IsInRing(),
        )
    for bond in map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())):
        bonds.append_row(bond.GetBondType(), bond.GetIsConjugated(), bond.IsInRing())
        endpoints.extend((offset + bond.GetBeginAtomIdx(), offset + bond.GetEndAtomIdx()))
