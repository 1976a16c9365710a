"""Testing shaders: `.shader_test` scripts, and the pytest plugin. Importing this much loads nothing else."""
