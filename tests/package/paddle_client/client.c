#include "pd_inference_api.h"

int main(int argc, char** argv) {
  PD_Config* config = PD_ConfigCreate();
  PD_ConfigSetModelDir(config, argv[argc - 1]);
  PD_Predictor* predictor = PD_PredictorCreate(config);
  PD_ConfigDestroy(config);
  if (predictor == NULL) return 1;

  PD_OneDimArrayCstr* names = PD_PredictorGetInputNames(predictor);
  for (size_t i = 0; i < names->size; ++i) puts(names->data[i]);
  PD_OneDimArrayCstrDestroy(names);
  PD_PredictorDestroy(predictor);
  return 0;
}
