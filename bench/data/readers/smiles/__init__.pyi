from .reader import read_smiles_table as read_smiles_table
