#pragma once

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

PD_Config* PD_ConfigCreate(void);
void PD_ConfigDestroy(PD_Config* config);
PD_Cstr* PD_ConfigSummary(PD_Config* config);

/* The model. The config keeps the texts that it returns. */
void PD_ConfigSetModel(PD_Config* config, const char* program, const char* parameters);
void PD_ConfigSetModelDir(PD_Config* config, const char* folder);
void PD_ConfigSetProgFile(PD_Config* config, const char* path);
void PD_ConfigSetParamsFile(PD_Config* config, const char* path);
void PD_ConfigSetModelBuffer(PD_Config* config, const char* program, size_t program_size,
                             const char* parameters, size_t parameters_size);
const char* PD_ConfigGetModelDir(PD_Config* config);
const char* PD_ConfigGetProgFile(PD_Config* config);
const char* PD_ConfigGetParamsFile(PD_Config* config);
PD_Bool PD_ConfigModelFromMemory(PD_Config* config);

/* The threads. */
void PD_ConfigSetCpuMathLibraryNumThreads(PD_Config* config, int32_t threads);
int32_t PD_ConfigGetCpuMathLibraryNumThreads(PD_Config* config);

/* The GPU. */
void PD_ConfigEnableUseGpu(PD_Config* config, uint64_t pool_megabytes, int32_t device,
                           PD_PrecisionType precision);
void PD_ConfigDisableGpu(PD_Config* config);
void PD_ConfigSetExecStream(PD_Config* config, void* stream);
PD_Bool PD_ConfigUseGpu(PD_Config* config);
int32_t PD_ConfigGpuDeviceId(PD_Config* config);
int32_t PD_ConfigMemoryPoolInitSizeMb(PD_Config* config);
float PD_ConfigFractionOfGpuMemoryForPool(PD_Config* config);

/* Other accelerators. Enabling one fails. The caller frees the type's text with free(). */
void PD_ConfigEnableXpu(PD_Config* config, int32_t l3_size, PD_Bool l3_locked, PD_Bool autotune,
                        const char* autotune_file, const char* precision, PD_Bool adaptive_length,
                        PD_Bool multi_stream);
void PD_ConfigEnableNpu(PD_Config* config, int32_t device);
void PD_ConfigEnableCustomDevice(PD_Config* config, const char* type, int32_t device,
                                 PD_PrecisionType precision);
PD_Bool PD_ConfigUseXpu(PD_Config* config);
PD_Bool PD_ConfigUseNpu(PD_Config* config);
PD_Bool PD_ConfigUseCustomDevice(PD_Config* config);
int32_t PD_ConfigXpuDeviceId(PD_Config* config);
int32_t PD_ConfigNpuDeviceId(PD_Config* config);
int32_t PD_ConfigCustomDeviceId(PD_Config* config);
char* PD_ConfigCustomDeviceType(PD_Config* config);

/* All that follows changes nothing but what the getters report. First, Paddle's passes and executors. */
void PD_ConfigAppendPass(PD_Config* config, const char* name);
void PD_ConfigInsertPass(PD_Config* config, size_t index, const char* name);
void PD_ConfigDeletePass(PD_Config* config, const char* name);
PD_OneDimArrayCstr* PD_ConfigAllPasses(PD_Config* config);
void PD_ConfigSwitchIrOptim(PD_Config* config, PD_Bool on);
void PD_ConfigSwitchIrDebug(PD_Config* config, PD_Bool on);
void PD_ConfigEnableMemoryOptim(PD_Config* config, PD_Bool on);
void PD_ConfigEnableNewExecutor(PD_Config* config, PD_Bool on);
void PD_ConfigEnableNewIR(PD_Config* config, PD_Bool on);
void PD_ConfigDisableFCPadding(PD_Config* config);
void PD_ConfigSetOptimCacheDir(PD_Config* config, const char* folder);
void PD_ConfigUseOptimizedModel(PD_Config* config, PD_Bool on);
void PD_ConfigEnableProfile(PD_Config* config);
void PD_ConfigDisableGlogInfo(PD_Config* config);
void PD_ConfigSetInvalid(PD_Config* config);
void PD_ConfigPartiallyRelease(PD_Config* config);
PD_Bool PD_ConfigIrOptim(PD_Config* config);
PD_Bool PD_ConfigMemoryOptimEnabled(PD_Config* config);
PD_Bool PD_ConfigNewExecutorEnabled(PD_Config* config);
PD_Bool PD_ConfigNewIREnabled(PD_Config* config);
PD_Bool PD_ConfigUseFcPadding(PD_Config* config);
PD_Bool PD_ConfigProfileEnabled(PD_Config* config);
PD_Bool PD_ConfigGlogInfoDisabled(PD_Config* config);
PD_Bool PD_ConfigIsValid(PD_Config* config);

/* oneDNN, under both of its names. */
void PD_ConfigEnableONEDNN(PD_Config* config);
void PD_ConfigEnableOnednnBfloat16(PD_Config* config);
void PD_ConfigEnableOnednnInt8(PD_Config* config);
void PD_ConfigSetOnednnCacheCapacity(PD_Config* config, int32_t capacity);
void PD_ConfigSetOnednnOp(PD_Config* config, size_t count, const char** ops);
void PD_ConfigSetBfloat16Op(PD_Config* config, size_t count, const char** ops);
PD_Bool PD_ConfigOnednnEnabled(PD_Config* config);
PD_Bool PD_ConfigOnednnBfloat16Enabled(PD_Config* config);
PD_Bool PD_ConfigOnednnInt8Enabled(PD_Config* config);
void PD_ConfigEnableMKLDNN(PD_Config* config);
void PD_ConfigEnableMkldnnBfloat16(PD_Config* config);
void PD_ConfigEnableMkldnnInt8(PD_Config* config);
void PD_ConfigEnableMkldnnQuantizer(PD_Config* config);
void PD_ConfigSetMkldnnCacheCapacity(PD_Config* config, int32_t capacity);
void PD_ConfigSetMkldnnOp(PD_Config* config, size_t count, const char** ops);
PD_Bool PD_ConfigMkldnnEnabled(PD_Config* config);
PD_Bool PD_ConfigMkldnnBfloat16Enabled(PD_Config* config);
PD_Bool PD_ConfigMkldnnInt8Enabled(PD_Config* config);
PD_Bool PD_ConfigMkldnnQuantizerEnabled(PD_Config* config);

/* ONNX Runtime and Paddle Lite. */
void PD_ConfigEnableONNXRuntime(PD_Config* config);
void PD_ConfigDisableONNXRuntime(PD_Config* config);
void PD_ConfigEnableORTOptimization(PD_Config* config);
void PD_ConfigEnableLiteEngine(PD_Config* config, PD_PrecisionType precision, PD_Bool zero_copy,
                               size_t pass_count, const char** passes, size_t op_count, const char** ops);
PD_Bool PD_ConfigONNXRuntimeEnabled(PD_Config* config);
PD_Bool PD_ConfigLiteEngineEnabled(PD_Config* config);

/* Paddle's kernels for the GPU. */
void PD_ConfigEnableCudnn(PD_Config* config);
void PD_ConfigEnableGpuMultiStream(PD_Config* config);
PD_Bool PD_ConfigCudnnEnabled(PD_Config* config);
PD_Bool PD_ConfigThreadLocalStreamEnabled(PD_Config* config);

/* TensorRT. The caller frees the path's text with free(). */
void PD_ConfigEnableTensorRtEngine(PD_Config* config, int64_t workspace, int32_t max_batch,
                                   int32_t min_subgraph, PD_PrecisionType precision, PD_Bool use_static,
                                   PD_Bool calibrate);
void PD_ConfigSetTrtDynamicShapeInfo(PD_Config* config, size_t count, const char** names, size_t* ranks,
                                     int32_t** least, int32_t** most, int32_t** usual,
                                     PD_Bool no_fp16_plugins);
void PD_ConfigEnableTunedTensorRtDynamicShape(PD_Config* config, const char* path, PD_Bool build_at_runtime);
void PD_ConfigCollectShapeRangeInfo(PD_Config* config, const char* path);
void PD_ConfigEnableVarseqlen(PD_Config* config);
void PD_ConfigEnableTensorRtDla(PD_Config* config, int32_t core);
void PD_ConfigDisableTensorRtOPs(PD_Config* config, size_t count, const char** ops);
PD_Bool PD_ConfigTensorRtEngineEnabled(PD_Config* config);
PD_Bool PD_ConfigTensorRtDynamicShapeEnabled(PD_Config* config);
PD_Bool PD_ConfigTunedTensorRtDynamicShape(PD_Config* config);
PD_Bool PD_ConfigTrtAllowBuildAtRuntime(PD_Config* config);
PD_Bool PD_ConfigShapeRangeInfoCollected(PD_Config* config);
const char* PD_ConfigShapeRangeInfoPath(PD_Config* config);
PD_Bool PD_ConfigTensorRtOssEnabled(PD_Config* config);
PD_Bool PD_ConfigTensorRtDlaEnabled(PD_Config* config);

#ifdef __cplusplus
}
#endif
