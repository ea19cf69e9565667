// Paddle Inference's C++ API, over scull. These headers need only C++11, and failures throw
// std::runtime_error.
#pragma once

// Clients count on getting these from Paddle's headers.
#include <cassert>
#include <functional>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "paddle_analysis_config.h"
#include "paddle_api.h"
#include "paddle_predictor.h"
#include "paddle_tensor.h"
