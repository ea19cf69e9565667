#pragma once

#include "pd_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The library keeps this text. */
const char* PD_GetVersion(void);

/* scull's own addition: why this thread's last call failed, or NULL if it did not. The text lasts until the
 * thread's next call. Functions that destroy do not count as calls. */
const char* PD_ScullLastError(void);

void PD_OneDimArrayInt32Destroy(PD_OneDimArrayInt32* array);
void PD_OneDimArrayInt64Destroy(PD_OneDimArrayInt64* array);
void PD_OneDimArraySizeDestroy(PD_OneDimArraySize* array);
void PD_OneDimArrayCstrDestroy(PD_OneDimArrayCstr* array);
void PD_TwoDimArraySizeDestroy(PD_TwoDimArraySize* array);
void PD_CstrDestroy(PD_Cstr* text);
void PD_IOInfoDestroy(PD_IOInfo* info);
void PD_IOInfosDestroy(PD_IOInfos* infos);

#ifdef __cplusplus
}
#endif
