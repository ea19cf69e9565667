// Builds a small model from all five core ops, runs it on ragged data, and saves it for the `scull` command.
//
// Three sensors have reported different numbers of readings. Which had the sharpest rise, the sharpest fall,
// and the highest mean?
#include <scull/model_io.h>
#include <scull/program_builder.h>
#include <scull/session.h>
#include <scull/tensor_io.h>

#include <iostream>

namespace {

using scull::DType;
using scull::Tensor;

scull::Model BuildModel() {
  scull::ProgramBuilder builder;
  const auto readings = builder.Feed("readings", DType::kFloat32, {-1, 1}, /*lod_level=*/1);
  const auto limits = builder.Feed("limits", DType::kFloat32, {3});
  const auto places = builder.Feed("places", DType::kInt64, {3});

  // From each reading and the one before it: how far it rose, and how far it fell.
  const auto filter = builder.Parameter("filter", Tensor::From<float>({-1, 1, 1, -1}, {2, 2}));
  const auto steps = builder.Call("sequence_conv", {{"X", {readings}}, {"Filter", {filter}}},
                                  {{"contextLength", 2}, {"contextStart", -1}});
  const auto sharpest = builder.Call("sequence_pool", {{"X", {steps}}}, {{"pooltype", "MAX"}});
  const auto mean = builder.Call("sequence_pool", {{"X", {readings}}}, {{"pooltype", "AVERAGE"}});
  const auto measures = builder.Call("concat", {{"X", {sharpest, mean}}}, {{"axis", 1}}, "measures");

  const auto allowed = builder.Call("expand_v2", {{"X", {limits}}}, {{"shape", std::vector{3, 3}}});
  const auto negated = builder.Call("scale", {{"X", {allowed}}}, {{"scale", -1}});
  const auto excess = builder.Call("elementwise_add", {{"X", {measures}}, {"Y", {negated}}}, {}, "excess");
  builder.Append({"argsort",
                  {{"X", {excess}}},
                  {{"Out", {"sorted"}}, {"Indices", {"ranking"}}},
                  {{"axis", 0}, {"descending", true}}});
  // For each measure, which places of its ranking get a visit.
  const auto visits = builder.Call("sequence_mask", {{"X", {places}}},
                                   {{"maxlen", 3}, {"out_dtype", static_cast<int>(DType::kInt64)}}, "visits");

  for (const std::string& name : {measures, excess, std::string("ranking"), visits}) builder.Fetch(name);
  return builder.Build();
}

template <typename T>
void PrintRows(const std::string& title, const Tensor& matrix) {
  std::cout << title << '\n';
  for (int64_t i = 0; i < matrix.size(); ++i) {
    std::cout << '\t' << matrix.data<T>()[i] << ((i + 1) % matrix.shape()[1] == 0 ? "\n" : "");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const scull::Model model = BuildModel();
  const scull::TensorMap feeds{
      {"readings", Tensor::From<float>({0, 1, 2, 0, 5, 1, 2, 0, 3}, {9, 1}, scull::Lod{{0, 3, 7, 9}})},
      {"limits", Tensor::From<float>({2, 2, 1}, {3})},
      {"places", Tensor::From<int64_t>({2, 1, 0}, {3})},
  };

  scull::Session session{scull::Plan(model)};
  const scull::TensorMap results = session.Run(feeds);
  PrintRows<float>("Sharpest rise, sharpest fall and mean of each sensor:", results.at("measures"));
  PrintRows<int64_t>("The sensors by how far they exceed each limit, worst first:", results.at("ranking"));
  PrintRows<int64_t>("For each limit, the places that get a visit:", results.at("visits"));

  if (argc > 1) {
    const std::filesystem::path folder = argv[1];
    scull::SaveModel(model, folder);
    scull::SaveNpz(feeds, folder / "inputs.npz");
    std::cout << "Saved the model and its inputs in " << folder.string() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
