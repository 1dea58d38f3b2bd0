//! A PTX parser, and an executor that runs kernels on the CPU.
