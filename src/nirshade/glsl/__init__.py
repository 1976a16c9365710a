"""The GLSL front end: text to tokens (preprocessor), to GLSL IR (parser), to one stage (linker), to NIR (to_nir)."""
