#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "paddle_inference_api.h"
#include "pd_inference_api.h"

// Setters return nothing in this API. So the handles keep their failures for the next call that can report
// one.
namespace scull::paddle_c {

enum class InputPart : uint8_t { kShape, kLod, kElements };

// By an input's name and part: why the last try to set it failed, or nothing.
using InputFailures = std::map<std::pair<std::string, InputPart>, std::string>;

inline PD_DataType CodeOf(paddle_infer::DataType type) {
  switch (type) {
    case paddle_infer::FLOAT32: return PD_DATA_FLOAT32;
    case paddle_infer::INT32: return PD_DATA_INT32;
    case paddle_infer::INT64: return PD_DATA_INT64;
    case paddle_infer::UINT8: return PD_DATA_UINT8;
    case paddle_infer::INT8: return PD_DATA_INT8;
    default: return PD_DATA_UNK;
  }
}

}  // namespace scull::paddle_c

struct PD_Config {
  paddle_infer::Config value;
  std::string failure;
};

struct PD_Predictor {
  std::shared_ptr<paddle_infer::Predictor> value;
  std::shared_ptr<scull::paddle_c::InputFailures> failures =
      std::make_shared<scull::paddle_c::InputFailures>();
};

struct PD_Tensor {
  paddle_infer::Tensor value;
  std::shared_ptr<scull::paddle_c::InputFailures> failures;  // Its predictor's, or null for an output.
};
