/* Paddle Inference's C API, over scull. It follows the C++ API, whose headers say what each call does.
 *
 * A call that fails writes why to standard error, and returns NULL, FALSE or 0 if it returns anything. One
 * that fails to set a config also makes PD_PredictorCreate fail, and one that fails to set an input makes
 * PD_PredictorRun fail until that is set right. So a caller who checks those two never gets a wrong result.
 *
 * The caller destroys each object that a call returns. The functions that destroy take NULL too. */
#pragma once

#include "pd_common.h"
#include "pd_config.h"
#include "pd_predictor.h"
#include "pd_tensor.h"
#include "pd_types.h"
#include "pd_utils.h"
