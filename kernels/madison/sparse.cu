// The module for sparse rows.

#include "score.cuh"
#include "join.cuh"
#include "best.cuh"
#include "postings.cuh"

#include "build.cu"
#include "find.cu"
#include "probe.cu"
#include "scores.cu"
