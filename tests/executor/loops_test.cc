// Loops and branches, as segments of one plan.
#include "scull/kernel.h"
#include "scull/op_schema.h"
#include "scull/program_builder.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Floats = std::vector<float>;

// Notes where its input lies.
std::vector<const std::byte*> addresses;

void NoteAddress(KernelContext& ctx) {
  addresses.push_back(ctx.Input("X").bytes());
  *ctx.Output("Out").data<float>() = 0;
}

SCULL_REGISTER_OP(note_address).Input("X").Output("Out").InferShape([](ShapeContext& ctx) {
  ctx.SetOutput("Out", {DType::kFloat32, {1}});
});
SCULL_REGISTER_KERNEL(note_address, Device::kCpu, NoteAddress);

int noted_products = 0;

SCULL_REGISTER_OP(noted_product)
    .Input("X")
    .Output("Out")
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", {DType::kFloat32, {1}}); })
    .Cost([](const OpContext&, const Tensor&) { return 1.0; });
SCULL_REGISTER_KERNEL(noted_product, Device::kCpu, [](KernelContext& ctx) {
  ++noted_products;
  *ctx.Output("Out").data<float>() = 0;
});

Op Unary(const std::string& type, const std::string& out, const std::string& x, AttributeMap attrs = {}) {
  return {type, {{"X", {x}}}, {{"Out", {out}}}, std::move(attrs)};
}

Op Binary(const std::string& type, const std::string& out, const std::string& x, const std::string& y) {
  return {type, {{"X", {x}}, {"Y", {y}}}, {{"Out", {out}}}};
}

// Is fed the vectors a and b, and runs `before`, then `body` for "rounds" times, with i counting them.
Model Loop(const std::vector<Op>& before, std::vector<Op> body, const Names& locals = {}) {
  ProgramBuilder builder;
  for (const char* name : {"a", "b"}) builder.Feed(name, DType::kFloat32, {-1});
  builder.Feed("rounds", DType::kFloat32, {1});
  builder.Parameter("i", Tensor::From<float>({0}, {1}));
  builder.Append(Binary("less_than", "go", "i", "rounds"));
  Model model = builder.Build();
  model.program.blocks[0].vars["note"] = {};
  std::vector<Op>& ops = model.program.blocks[0].ops;
  ops.insert(ops.end(), before.begin(), before.end());
  ops.push_back(
      {"while", {{"Condition", {"go"}}}, {}, {{"sub_block", Attribute(AttrType::kBlock, {int64_t{1}})}}});
  body.insert(body.end(),
              {Unary("scale", "i", "i", {{"bias", 1.0F}}), Binary("less_than", "go", "i", "rounds")});
  Block& block = model.program.blocks.emplace_back(Block{0, {}, std::move(body)});
  for (const std::string& name : locals) block.vars[name] = {};
  return model;
}

TensorMap Feeds(float rounds) {
  return {{"a", Tensor::From<float>({1, 2}, {2})},
          {"b", Tensor::From<float>({10, 20}, {2})},
          {"rounds", Tensor::From<float>({rounds}, {1})}};
}

TEST(Loop, CarriesValuesWithoutCopyingThem) {
  const Model model = Loop({},
                           {Unary("note_address", "note", "a"), Unary("assign", "held", "a"),
                            Unary("assign", "a", "b"), Unary("assign", "b", "held")},
                           {"held"});
  const TensorMap feeds = Feeds(3);
  addresses.clear();
  EXPECT_EQ(RunWithout({}, model, feeds, {"a", "note"}, 1, 1)[0].ToVector<float>(), (Floats{10, 20}));
  EXPECT_EQ(addresses, (std::vector{feeds.at("a").bytes(), feeds.at("b").bytes(), feeds.at("a").bytes()}));
}

TEST(Loop, KeepsAValueThatIsCarriedForSeveralRounds) {
  // Fibonacci's numbers: b is the a of the round before.
  const Model model = Loop(
      {},
      {Binary("elementwise_add", "sum", "a", "b"), Unary("assign", "b", "a"), Unary("assign", "a", "sum")},
      {"sum"});
  for (const Names& skipped : {Names{}, Names{"all"}}) {
    const std::vector<Tensor> results = RunWithout(skipped, model, Feeds(6), {"a", "b"});
    EXPECT_EQ(results[0].ToVector<float>(), (Floats{93, 186}));
    EXPECT_EQ(results[1].ToVector<float>(), (Floats{58, 116}));
  }
}

TEST(Loop, KeepsWhatItReadsFromOutsideUntilItsLastRound) {
  const Model model =
      Loop({Unary("scale", "step", "b", {{"scale", 2.0F}})},
           {Binary("elementwise_add", "sum", "a", "step"), Unary("abs", "a", "sum")}, {"sum"});
  for (const Names& skipped : {Names{}, Names{"all"}})
    EXPECT_EQ(RunWithout(skipped, model, Feeds(3), {"a"})[0].ToVector<float>(), (Floats{61, 122}));
}

Op AddAtStart(const std::string& out, const std::string& x) {
  return {"scatter_nd_add", {{"X", {x}}, {"Index", {"start"}}, {"Updates", {"i"}}}, {{"Out", {out}}}};
}

const Op kStart{"fill_constant",
                {},
                {{"Out", {"start"}}},
                {{"shape", std::vector<int64_t>{1, 1}}, {"dtype", static_cast<int>(DType::kInt64)}}};

TEST(Loop, UpdatesACacheInPlaceButNotTheCallersTensors) {
  Session session(Plan(Loop({kStart}, {Unary("note_address", "note", "a"), AddAtStart("a", "a")}),
                       {.fetches = {"a", "note"}}));
  TensorMap feeds = Feeds(5);
  addresses.clear();
  const Tensor first = session.Run(feeds).at("a");
  ASSERT_EQ(addresses.size(), 5);
  EXPECT_EQ(std::ranges::count(addresses, addresses[1]), 4);
  EXPECT_EQ(feeds.at("a").ToVector<float>(), (Floats{1, 2}));
  feeds.at("a") = first;
  EXPECT_EQ(session.Run(feeds).at("a").ToVector<float>(), (Floats{21, 2}));
  EXPECT_EQ(first.ToVector<float>(), (Floats{11, 2}));
}

TEST(Loop, CopiesACacheWhoseOldValueIsStillRead) {
  const Op replace = Unary("assign", "a", "new");
  const auto last_b = [](const std::vector<Op>& body) {
    return RunWithout({}, Loop({kStart}, body, {"new"}), Feeds(5), {"b", "a"})[0].ToVector<float>();
  };
  EXPECT_EQ(last_b({AddAtStart("new", "a"), Unary("abs", "b", "a"), replace}), (Floats{7, 2}));
  EXPECT_EQ(last_b({AddAtStart("new", "a"), Unary("assign", "b", "a"), replace}), (Floats{7, 2}));
  // Both carry the last round's result.
  const Model twins =
      Loop({kStart, Unary("abs", "gap", "b")},
           {AddAtStart("a", "a"), Binary("elementwise_sub", "gap", "a", "b"), Unary("assign", "b", "a")});
  EXPECT_EQ(RunWithout({}, twins, Feeds(5), {"gap"})[0].ToVector<float>(), (Floats{4, 0}));
}

// Adds b . c to a in each round.
Model LoopWithInvariants() {
  Model model = Loop({},
                     {Binary("matmul_v2", "dot", "b", "c"), Binary("elementwise_add", "sum", "dot", "zero"),
                      Binary("elementwise_add", "a", "a", "sum")},
                     {"dot", "sum"});
  model.program.blocks[0].vars["c"] = {{DType::kFloat32, {-1}}};
  model.program.feeds.emplace_back("c");
  std::vector<Op>& body = model.program.blocks[1].ops;
  body.insert(body.begin(), Unary("noted_product", "zero", "b"));
  return model;
}

TEST(Loop, ComputesWhatDoesNotChangeOnce) {
  TensorMap feeds = Feeds(3);
  feeds["c"] = Tensor::From<float>({1, 2}, {2});
  for (const auto& [skipped, times] : {std::pair(Names{}, 1), std::pair(Names{"hoist_invariants"}, 3)}) {
    noted_products = 0;
    EXPECT_EQ(RunWithout(skipped, LoopWithInvariants(), feeds, {"a"}, 1, 1)[0].ToVector<float>(),
              (Floats{151, 152}));
    EXPECT_EQ(noted_products, times);
  }
}

TEST(Loop, ThatNeverRunsCannotFailInWhatDoesNotChange) {
  TensorMap feeds = Feeds(0);
  feeds["c"] = Tensor::From<float>({1, 2, 3}, {3});
  EXPECT_EQ(RunWithout({}, LoopWithInvariants(), feeds, {"a"})[0].ToVector<float>(), (Floats{1, 2}));
  feeds["rounds"] = Feeds(1).at("rounds");
  EXPECT_ERROR(RunWithout({}, LoopWithInvariants(), feeds, {"a"}), "op 1 (while): op 1 (matmul_v2): ");
}

TEST(Loop, DoesNotComputeWhatOnlyItsShapeIsReadOf) {
  Model model = LoopWithInvariants();
  std::vector<Op>& body = model.program.blocks[1].ops;
  body.insert(
      body.begin(),
      {{"fill_constant",
        {},
        {{"Out", {"far"}}},
        {{"shape", std::vector<int64_t>{2}}, {"value", 9.0F}, {"dtype", static_cast<int>(DType::kInt64)}}},
       {"gather", {{"X", {"b"}}, {"Index", {"far"}}}, {{"Out", {"picked"}}}},
       Binary("elementwise_add", "shifted", "picked", "a"),
       Unary("fill_any_like", "zeros", "shifted"),
       Binary("elementwise_add", "a", "a", "zeros")});
  for (const char* name : {"far", "picked", "shifted", "zeros"}) model.program.blocks[1].vars[name] = {};
  TensorMap feeds = Feeds(3);
  feeds["c"] = Tensor::From<float>({1, 2}, {2});
  EXPECT_EQ(RunWithout({}, model, feeds, {"a"})[0].ToVector<float>(), (Floats{151, 152}));
}

TEST(Loop, InfersAgainAsAValueGrowsAndWhenItRunsLessOften) {
  Session session(Plan(Loop({}, {{"concat", {{"X", {"a", "i"}}}, {{"Out", {"a"}}}}}), {.fetches = {"a"}}));
  const Tensor first = session.Run(Feeds(3)).at("a");
  EXPECT_EQ(session.Run(Feeds(0)).at("a").ToVector<float>(), (Floats{1, 2}));
  EXPECT_EQ(session.Run(Feeds(1)).at("a").ToVector<float>(), (Floats{1, 2, 0}));
  EXPECT_EQ(first.ToVector<float>(), (Floats{1, 2, 0, 1, 2}));
}

TEST(Loop, NamesTheOpInsideThatFails) {
  const Model model =
      Loop({}, {{"concat", {{"X", {"a", "i"}}}, {{"Out", {"a"}}}}, Binary("elementwise_add", "b", "b", "a")});
  EXPECT_ERROR(RunWithout({}, model, Feeds(1), {"b"}), "op 1 (while): op 1 (elementwise_add): ");
  EXPECT_ERROR(RunWithout({}, model, Feeds(1), {"b"}), "Y is 'a', float32 [3]");
}

TEST(Segments, DoNotEndAtSizesThatFollowFromSizes) {
  ProgramBuilder builder;
  const std::string x = builder.Call("exp", {{"X", {builder.Feed("x", DType::kFloat32, {-1})}}});
  const std::string y = builder.Call("exp", {{"X", {builder.Feed("y", DType::kFloat32, {-1, -1})}}});
  builder.Call("reshape2", {{"X", {x}}, {"Shape", {builder.Call("shape", {{"Input", {y}}})}}}, {}, "like_y");
  const std::string sizes = builder.Call("abs", {{"X", {builder.Feed("sizes", DType::kInt32, {2})}}});
  builder.Call("reshape2", {{"X", {x}}, {"Shape", {sizes}}}, {}, "as_told");
  EXPECT_EQ(PlanWithout({}, builder.Build(), {"like_y"})->segments.size(), 1);
  EXPECT_EQ(PlanWithout({}, builder.Build(), {"as_told"})->segments.size(), 2);

  Session session(Plan(builder.Build(), {.fetches = {"like_y", "as_told"}}));
  for (const int32_t rows : {2, 3, 3, 6}) {
    const TensorMap results = session.Run({{"x", Tensor::Zeros({DType::kFloat32, {6}})},
                                           {"y", Tensor::Zeros({DType::kFloat32, {rows, 6 / rows}})},
                                           {"sizes", Tensor::From<int32_t>({6 / rows, rows}, {2})}});
    EXPECT_EQ(results.at("like_y").shape(), (Shape{rows, 6 / rows}));
    EXPECT_EQ(results.at("as_told").shape(), (Shape{6 / rows, rows}));
    if (rows == 3) session.Trim();
  }
}

}  // namespace
}  // namespace scull::testing
