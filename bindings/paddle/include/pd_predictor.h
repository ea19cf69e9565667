#pragma once

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The config stays the caller's, as from Paddle 2.5 on, and may be destroyed at once. */
PD_Predictor* PD_PredictorCreate(PD_Config* config);
PD_Predictor* PD_PredictorClone(PD_Predictor* predictor);
void PD_PredictorDestroy(PD_Predictor* predictor);

size_t PD_PredictorGetInputNum(PD_Predictor* predictor);
size_t PD_PredictorGetOutputNum(PD_Predictor* predictor);
PD_OneDimArrayCstr* PD_PredictorGetInputNames(PD_Predictor* predictor);
PD_OneDimArrayCstr* PD_PredictorGetOutputNames(PD_Predictor* predictor);
PD_IOInfos* PD_PredictorGetInputInfos(PD_Predictor* predictor);
PD_IOInfos* PD_PredictorGetOutputInfos(PD_Predictor* predictor);
PD_Tensor* PD_PredictorGetInputHandle(PD_Predictor* predictor, const char* name);
PD_Tensor* PD_PredictorGetOutputHandle(PD_Predictor* predictor, const char* name);

PD_Bool PD_PredictorRun(PD_Predictor* predictor);

void PD_PredictorClearIntermediateTensor(PD_Predictor* predictor);
uint64_t PD_PredictorTryShrinkMemory(PD_Predictor* predictor);

#ifdef __cplusplus
}
#endif
