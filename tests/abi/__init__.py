"""The differential test of layout against real compilers."""
