#pragma once

#include "scull/program.h"

// The graph's inference, for code that works on programs.
namespace scull::internal {

class Graph;

// Infers the types of the op's outputs from the block's variables, and declares them there.
void DeclareOutputs(const Op& op, Block& block);

// Gives each value that the fetches need a variable of its own, with its inferred type. Returns the positions
// of their ops. The result is for reading: blocks are not brought into line.
std::vector<size_t> DeclareValues(Program& program);
// The same for the values of a graph that was imported from the program.
void DeclareValues(Graph& graph, Program& program);

}  // namespace scull::internal
