#include "framework/compose.h"
#include "framework/elements.h"
#include "operators/graph/messages.h"

namespace scull::operators {
namespace {

// The shape of one row.
Shape ReadFeatures(const ShapeContext& ctx, Name slot) {
  SCULL_CHECK(ctx.Input(slot).rank() > 0, "{} must have rows, but has rank 0", slot.text());
  return RowShape(ctx.Input(slot));
}

Shape ReadMessageShape(const ShapeContext& ctx, Name x, Name y) {
  CheckSameDType(ctx, x, y);
  ReadMessageOp(ctx);
  const auto [first, second] = AlignOperands(ReadFeatures(ctx, x), ReadFeatures(ctx, y), -1);
  return Broadcast(first, second);
}

int64_t CountEdges(const ShapeContext& ctx, Name sources, Name targets) {
  const int64_t starts = ReadIndexList(ctx, sources).Count();
  const int64_t ends = ReadIndexList(ctx, targets).Count();
  SCULL_CHECK(Agree(starts, ends), "{} has {} edges, but {} has {}", sources.text(), starts, targets.text(),
              ends);
  return std::max(starts, ends);
}

int64_t CountReceivers(const ShapeContext& ctx) {
  const Tensor* tensor = ctx.OptionalInput("Out_size");
  const int64_t entries = tensor != nullptr ? tensor->size() : std::ssize(ctx.Ints("out_size"));
  SCULL_CHECK(Agree(entries, 1), "out_size must hold one number, but holds {}", entries);
  if (tensor != nullptr) CheckIntegers(ctx, "Out_size");
  if (tensor != nullptr && !ctx.is_run_time()) return kUnknownSize;
  const auto size =
      tensor != nullptr ? static_cast<int64_t>(ReadElement(*tensor, 0)) : ctx.Ints("out_size")[0];
  return size > 0 ? size : ctx.Input("X").shape()[0];
}

void SetReceived(ShapeContext& ctx, const Shape& message) {
  ReadPooling(ctx, "reduce_op");
  const int64_t nodes = CountReceivers(ctx);
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), Shape{nodes}.Append(message)});
  ctx.SetOutput("Dst_count", {DType::kInt32, {nodes}});
}

Value Flat(Value indices) {
  return Apply("flatten_contiguous_range", indices, {{"start_axis", 0}, {"stop_axis", -1}});
}

Value RowsAt(GradContext& g, Value rows, Value indices) {
  return g.Call("gather", {{"X", rows}, {"Index", Flat(indices)}});
}

Value AddToRows(GradContext& g, Value like, Value indices, Value terms) {
  return g.Call("index_add", {{"X", FullLike(like, 0)}, {"Index", Flat(indices)}, {"AddValue", terms}});
}

// The gradient of each message. As in Paddle, all that tie for a maximum or a minimum get it whole.
Value UnpoolMessages(GradContext& g, const std::string& pooling, Value messages, Value targets,
                     const char* counts) {
  const Value arriving = RowsAt(g, g.Grad("Out"), targets);
  if (pooling == "SUM") return arriving;
  if (pooling == "MEAN") {
    const Value divisors = Cast(RowsAt(g, Flat(g.Result(counts)), targets), messages.dtype());
    return Apply("elementwise_div", arriving, divisors, {{"axis", 0}});
  }
  return arriving * Cast(Apply("equal", messages, RowsAt(g, g.Result("Out"), targets)), messages.dtype());
}

// The sum or product of two rows for each edge, and the way back from it.
class PairedRows {
 public:
  PairedRows(GradContext& g, Value x, Value y)
      : g_(g),
        type_(g.String("message_op") == "ADD" ? "elementwise_add" : "elementwise_mul"),
        operands_{x, y} {
    SCULL_CHECK(x.type().known() && y.type().known(), "its gradient needs ranks that only a run can tell");
    for (size_t side = 0; side < operands_.size(); ++side) {
      for (int axis = 1; axis <= std::max(x.rank(), y.rank()) - operands_[side].rank(); ++axis)
        added_[side].push_back(axis);
      if (!added_[side].empty()) operands_[side] = Unsqueeze(operands_[side], added_[side]);
    }
  }

  Value Messages() const { return Apply(type_, operands_[0], operands_[1]); }

  std::vector<Value> Back(Value arriving) const {
    std::vector<Value> grads = g_.CallFor({"X@GRAD", "Y@GRAD"}, type_ + "_grad",
                                          {{"X", operands_[0]}, {"Y", operands_[1]}, {"Out@GRAD", arriving}});
    for (size_t side = 0; side < grads.size(); ++side) {
      if (!added_[side].empty()) grads[side] = Apply("squeeze2", grads[side], {{"axes", added_[side]}});
    }
    return grads;
  }

 private:
  GradContext& g_;
  std::string type_;
  std::array<Value, 2> operands_;
  std::array<Axes, 2> added_;  // Behind the first axis, so that the ranks agree.
};

void MakeSendGrad(GradContext& g) {
  const Value messages = RowsAt(g, g["X"], g["Src_index"]);
  const Value arriving = UnpoolMessages(g, g.String("reduce_op"), messages, g["Dst_index"], "Dst_count");
  g.AddGrad("X", AddToRows(g, g["X"], g["Src_index"], arriving));
}

void MakeSendWithEdgesGrad(GradContext& g) {
  const PairedRows rows(g, RowsAt(g, g["X"], g["Src_index"]), g["Y"]);
  const auto grads =
      rows.Back(UnpoolMessages(g, g.String("reduce_op"), rows.Messages(), g["Dst_index"], "Dst_count"));
  g.AddGrad("X", AddToRows(g, g["X"], g["Src_index"], grads[0]));
  g.AddGrad("Y", grads[1]);
}

void MakeSendFromBothEndsGrad(GradContext& g) {
  const PairedRows rows(g, RowsAt(g, g["x"], g["src_index"]), RowsAt(g, g["y"], g["dst_index"]));
  const auto grads = rows.Back(g.Grad("out"));
  g.AddGrad("x", AddToRows(g, g["x"], g["src_index"], grads[0]));
  g.AddGrad("y", AddToRows(g, g["y"], g["dst_index"], grads[1]));
}

void DeclareReceivers(OpSchema& schema) {
  schema.Input("Src_index", kNoGradient)
      .Input("Dst_index", kNoGradient)
      .Input("Out_size", kOptional | kNoGradient | kReadByShapeRule)
      .Output("Out")
      .Output("Dst_count", kOptional | kNoGradient)
      .Attr("reduce_op", "SUM")
      .Attr("out_size", std::vector<int64_t>{0});
}

SCULL_REGISTER_OP(graph_send_recv)
    .Doc(
        "Each edge of a graph sends the row Src_index of X to the row Dst_index of Out. A row is the SUM, "
        "MEAN, MAX or MIN of its messages, or zeros if it gets none, and Dst_count says how many it gets. "
        "Out has Out_size rows, or else out_size; if that is not positive, it has as many as X.")
    .Input("X")
    .With(DeclareReceivers)
    .InferShape([](ShapeContext& ctx) {
      CountEdges(ctx, "Src_index", "Dst_index");
      SetReceived(ctx, ReadFeatures(ctx, "X"));
    })
    .GradMaker(MakeSendGrad)
    .InPir("send_u_recv");

void InferSendWithEdges(ShapeContext& ctx) {
  const int64_t edges = CountEdges(ctx, "Src_index", "Dst_index");
  SetReceived(ctx, ReadMessageShape(ctx, "X", "Y"));
  const Shape& y = ctx.Input("Y").shape();
  SCULL_CHECK(Agree(y[0], edges), "Y {} must have a row for each of the {} edges", y, edges);
}

SCULL_REGISTER_OP(graph_send_ue_recv)
    .Doc(
        "As graph_send_recv, but a message is the sum (ADD) or product (MUL) of the row of X and the edge's "
        "own row of Y. The two rows broadcast to one shape.")
    .Input("X")
    .Input("Y")
    .With(DeclareReceivers)
    .Attr("message_op", "ADD")
    .InferShape(InferSendWithEdges)
    .GradMaker(MakeSendWithEdgesGrad)
    .InPir("send_ue_recv");

SCULL_REGISTER_OP(graph_send_uv)
    .Doc(
        "For each edge of a graph, the sum (ADD) or product (MUL) of the row src_index of x and the row "
        "dst_index of y. The two rows broadcast to one shape.")
    .Input("x")
    .Input("y")
    .Input("src_index", kNoGradient)
    .Input("dst_index", kNoGradient)
    .Output("out")
    .Attr("message_op", "ADD")
    .InferShape([](ShapeContext& ctx) {
      Shape edges{CountEdges(ctx, "src_index", "dst_index")};
      ctx.SetOutput("out", {ctx.Input("x").dtype(), edges.Append(ReadMessageShape(ctx, "x", "y"))});
    })
    .GradMaker(MakeSendFromBothEndsGrad)
    .InPir("send_uv");

int64_t CountSegments(const ShapeContext& ctx) {
  const Tensor& ids = ctx.Input("SegmentIds");
  const int64_t rows = ctx.Input("X").shape()[0];
  SCULL_CHECK(Agree(ReadIndexList(ctx, "SegmentIds").Count(), rows),
              "SegmentIds {} must have an entry for each of the {} rows of X", ids.shape(), rows);
  if (!ctx.is_run_time()) return kUnknownSize;
  if (rows == 0) return 0;
  const auto last = static_cast<int64_t>(ReadElement(ids, rows - 1));
  SCULL_CHECK(last >= 0 && last < INT64_MAX, "SegmentIds ends with {}, which is no row", last);
  return last + 1;
}

void InferSegmentPool(ShapeContext& ctx) {
  ReadPooling(ctx, "pooltype");
  const Shape features = ReadFeatures(ctx, "X");
  const int64_t segments = CountSegments(ctx);
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), Shape{segments}.Append(features)});
  ctx.SetOutput("SummedIds", {ctx.Input("X").dtype(), {segments, 1}});
}

SCULL_REGISTER_OP(segment_pool)
    .Doc(
        "Row i of Out is the SUM, MEAN, MAX or MIN of the rows of X whose entry in SegmentIds is i, or zeros "
        "if there are none, and SummedIds counts them. The ids must not decrease, and Out ends with the "
        "last.")
    .Input("X")
    .Input("SegmentIds", kNoGradient | kReadByShapeRule)
    .Output("Out")
    .Output("SummedIds", kOptional | kNoGradient)
    .Attr("pooltype", "SUM")
    .InferShape(InferSegmentPool)
    .GradMaker([](GradContext& g) {
      g.AddGrad("X", UnpoolMessages(g, g.String("pooltype"), g["X"], g["SegmentIds"], "SummedIds"));
    })
    .InPir();

}  // namespace
}  // namespace scull::operators
