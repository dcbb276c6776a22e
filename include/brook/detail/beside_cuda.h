// Keeps the vectors' names for Brook in a file that has included CUDA's headers. The types are the
// same as in other files. Part of VectorDataType.h.
#ifndef FRESHET_BROOK_DETAIL_BESIDE_CUDA_H
#define FRESHET_BROOK_DETAIL_BESIDE_CUDA_H

#define bool2 brook_bool2
#define bool3 brook_bool3
#define bool4 brook_bool4
#define char2 brook_char2
#define char3 brook_char3
#define char4 brook_char4
#define uchar2 brook_uchar2
#define uchar3 brook_uchar3
#define uchar4 brook_uchar4
#define short2 brook_short2
#define short3 brook_short3
#define short4 brook_short4
#define ushort2 brook_ushort2
#define ushort3 brook_ushort3
#define ushort4 brook_ushort4
#define int2 brook_int2
#define int3 brook_int3
#define int4 brook_int4
#define uint2 brook_uint2
#define uint3 brook_uint3
#define uint4 brook_uint4
#define long2 brook_long2
#define long3 brook_long3
#define long4 brook_long4
#define ulong2 brook_ulong2
#define ulong3 brook_ulong3
#define ulong4 brook_ulong4
#define float2 brook_float2
#define float3 brook_float3
#define float4 brook_float4
#define double2 brook_double2
#define double3 brook_double3
#define double4 brook_double4

#endif
