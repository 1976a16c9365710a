"""Drawing. Each step of the pipeline is built as the NIR of a compute shader, and runs as any other does."""
