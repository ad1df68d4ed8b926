"""C text, for both front ends: lexing, macros, `#if` groups, constants, build options and scalar types."""
