"""One module for each stage: read stored inputs, call the library, write the output."""
