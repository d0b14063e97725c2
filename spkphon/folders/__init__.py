"""The folders that steps read and write, as the arrays and objects that the library works on."""
