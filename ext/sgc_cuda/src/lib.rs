//! Contexts, memory, modules, launches, streams and compiling, over a GPU or the CPU device.
