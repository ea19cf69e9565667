#include "framework/dataflow.h"
#include "framework/graph/import.h"
#include "framework/graph/match.h"
#include "scull/program_builder.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using internal::Graph, internal::Node;

// y = x * sigmoid(x), and then y = exp(y).
class GraphTest : public ::testing::Test {
 protected:
  GraphTest() {
    ProgramBuilder builder;
    builder.Call("sigmoid", {{"X", {builder.Feed("x", DType::kFloat32, {2})}}}, {}, "gate");
    builder.Fetch(builder.Call("elementwise_mul", {{"X", {"gate"}}, {"Y", {"x"}}}, {}, "y"));
    Program program = builder.Build().program;
    program.blocks[0].ops.push_back({"exp", {{"X", {"y"}}}, {{"Out", {"y"}}}});
    internal::Import(program, internal::FindNeededOps(program), graph_);
  }

  Node& NodeAt(int position) { return *std::next(graph_.root().nodes.begin(), position); }

  Graph graph_;
};

TEST_F(GraphTest, GivesEachAssignmentAValue) {
  EXPECT_EQ(ToString(graph_),
            "feed x\nOut=gate = sigmoid(X=x)\nOut=y@1 = elementwise_mul(X=gate, Y=x)\nOut=y = "
            "exp(X=y@1)\nfetch y\n");
}

TEST_F(GraphTest, RemovesWhatAReplacementLeavesUnread) {
  graph_.Replace(NodeAt(1).result(), graph_.root().parameters[0]);
  graph_.Sweep();
  Verify(graph_);
  EXPECT_EQ(ToString(graph_), "feed x\nOut=y = exp(X=x)\nfetch y\n");
}

TEST_F(GraphTest, MatchesOnlyWhatNothingElseReads) {
  using internal::match::Any, internal::match::Op, internal::match::Same;
  Value x;
  EXPECT_FALSE(Op("elementwise_mul", Any(x), Op("sigmoid", Same(x))).Matches(NodeAt(1)));
  const auto swish = Op("elementwise_mul", Any(x), Op("sigmoid", Same(x))).InEitherOrder();
  EXPECT_TRUE(swish.Matches(NodeAt(1)));
  EXPECT_EQ(x, graph_.root().parameters[0]);
  Graph::Insert(NodeAt(2).Map([&](const auto&, Value) { return NodeAt(0).result(); },
                              [&](const auto&, Value) { return graph_.NewValue(); }),
                {}, NodeAt(2));
  EXPECT_FALSE(swish.Matches(NodeAt(1)));
}

TEST_F(GraphTest, IsNotVerifiedWithAUseBeforeItsDefinition) {
  Graph::Move(NodeAt(0), NodeAt(2));
  EXPECT_ERROR(Verify(graph_), "op 1 (elementwise_mul): 'gate' is not defined here");
}

TEST_F(GraphTest, IsNotVerifiedWithAUseThatIsNotListed) {
  NodeAt(2).inputs.all()[0] = graph_.root().parameters[0];
  EXPECT_ERROR(Verify(graph_), "'x' does not list this use");
}

}  // namespace
}  // namespace scull::testing
