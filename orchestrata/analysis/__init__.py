"""The names that source files define and use, read with tree-sitter. No code is ever run."""
