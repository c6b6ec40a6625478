/* Compiles only if our description of XLA's interface agrees with jaxlib's header. */
#include "bindings/xla/interface.h"

#include <xla/ffi/api/c_api.h>

#define SAME_NUMBER(ours, theirs) _Static_assert((int)(ours) == (int)(XLA_FFI_##theirs), #theirs);
#define SAME_DTYPE(ours, theirs, number) SAME_NUMBER(number, DataType_##theirs)
#define SAME_MEMBER(Ours, ours, Theirs, theirs)                                                    \
    _Static_assert(offsetof(struct Ours, ours) == offsetof(XLA_FFI_##Theirs, theirs) &&            \
                       sizeof((struct Ours *)0)->ours == sizeof((XLA_FFI_##Theirs *)0)->theirs,    \
                   #Theirs "." #theirs);

FOR_EACH_XLA_DTYPE(SAME_DTYPE)
SAME_NUMBER(XLA_MAJOR_VERSION, API_MAJOR)
SAME_NUMBER(XLA_METADATA_QUERY, Extension_Metadata)
SAME_NUMBER(XLA_INVALID_ARGUMENT, Error_Code_INVALID_ARGUMENT)
SAME_NUMBER(XLA_RESOURCE_EXHAUSTED, Error_Code_RESOURCE_EXHAUSTED)
SAME_NUMBER(XLA_SCALAR, AttrType_SCALAR)
SAME_NUMBER(XLA_STRING, AttrType_STRING)

SAME_MEMBER(xla_extension, type, Extension_Base, type)
SAME_MEMBER(xla_version, major, Api_Version, major_version)
SAME_MEMBER(xla_version, minor, Api_Version, minor_version)
SAME_MEMBER(xla_metadata, version, Metadata, api_version)
SAME_MEMBER(xla_metadata, traits, Metadata, traits)
SAME_MEMBER(xla_metadata_query, answer, Metadata_Extension, metadata)
SAME_MEMBER(xla_error_request, message, Error_Create_Args, message)
SAME_MEMBER(xla_error_request, code, Error_Create_Args, errc)
SAME_MEMBER(xla_runtime, version, Api, api_version)
SAME_MEMBER(xla_runtime, create_error, Api, XLA_FFI_Error_Create)
SAME_MEMBER(xla_buffer, dtype, Buffer, dtype)
SAME_MEMBER(xla_buffer, data, Buffer, data)
SAME_MEMBER(xla_buffer, ndim, Buffer, rank)
SAME_MEMBER(xla_buffer, shape, Buffer, dims)
SAME_MEMBER(xla_buffers, count, Args, size)
SAME_MEMBER(xla_buffers, items, Args, args)
SAME_MEMBER(xla_buffers, count, Rets, size)
SAME_MEMBER(xla_buffers, items, Rets, rets)
SAME_MEMBER(xla_string, chars, ByteSpan, ptr)
SAME_MEMBER(xla_string, length, ByteSpan, len)
SAME_MEMBER(xla_scalar, dtype, Scalar, dtype)
SAME_MEMBER(xla_scalar, value, Scalar, value)
SAME_MEMBER(xla_attributes, count, Attrs, size)
SAME_MEMBER(xla_attributes, types, Attrs, types)
SAME_MEMBER(xla_attributes, names, Attrs, names)
SAME_MEMBER(xla_attributes, values, Attrs, attrs)
SAME_MEMBER(xla_frame, header.extension, CallFrame, extension_start)
SAME_MEMBER(xla_frame, runtime, CallFrame, api)
SAME_MEMBER(xla_frame, inputs, CallFrame, args)
SAME_MEMBER(xla_frame, outputs, CallFrame, rets)
SAME_MEMBER(xla_frame, attributes, CallFrame, attrs)
