# Builds the C library without Python. Run it from the root, as `make library` does.

include csrc/build.mk

LIBRARY_DIR ?= build/library
BACK_ENDS := $(shell $(CC) $(CFLAGS) -E -P -Icsrc -x c csrc/platform/probe.h | sed -n 's/^back ends://p')
ifeq ($(BACK_ENDS),)
$(error $(CC) cannot build ascend_ops)
endif

TARGET := $(shell $(CC) $(CFLAGS) -dumpmachine)
ifneq ($(findstring windows,$(TARGET))$(findstring mingw,$(TARGET)),)
LIBRARY := $(LIBRARY_DIR)/ascend_ops.dll
LINK_FLAGS := -Wl,--out-implib,$(LIBRARY_DIR)/libascend_ops.dll.a
else ifneq ($(findstring apple,$(TARGET))$(findstring macos,$(TARGET)),)
LIBRARY := $(LIBRARY_DIR)/libascend_ops.dylib
LINK_FLAGS := -Wl,-install_name,@rpath/libascend_ops.dylib
else
LIBRARY := $(LIBRARY_DIR)/libascend_ops.so
# Idle workers still run the library's code, so it must stay loaded after a dlclose.
LINK_FLAGS := -pthread -Wl,-z,nodelete -lm
endif

LIBRARY_SOURCES := $(filter-out csrc/bindings/%,$(wildcard csrc/*/*.c csrc/*/*/*.c))
KERNEL_SOURCES := $(filter %/kernels.c,$(LIBRARY_SOURCES))
LIBRARY_OBJECTS := $(patsubst csrc/%.c,$(LIBRARY_DIR)/objects/%.o,\
    $(filter-out $(KERNEL_SOURCES),$(LIBRARY_SOURCES)))
# The flags are in the order of setuptools' own, so that ccache sees one command in both builds.
COMPILE = $(CC) $(CFLAGS) -fPIC -Icsrc -c $< -o $@ $(CORE_FLAGS)

$(LIBRARY_DIR)/objects/%.o: csrc/%.c csrc/build.mk
	@mkdir -p $(@D)
	$(COMPILE)

# Takes a back end and a precision.
define kernel_rule
LIBRARY_OBJECTS += $(patsubst csrc/%.c,$(LIBRARY_DIR)/objects/$1_$2/%.o,$(KERNEL_SOURCES))
$(LIBRARY_DIR)/objects/$1_$2/%.o: csrc/%.c csrc/build.mk
	@mkdir -p $$(@D)
	$$(COMPILE) -DBACK_END=$1 -DPRECISION=$2
endef
$(foreach back_end,$(BACK_ENDS),$(foreach bits,32 64,$(eval $(call kernel_rule,$(back_end),$(bits)))))

$(LIBRARY): $(LIBRARY_OBJECTS)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ $(LINK_FLAGS) -o $@

$(LIBRARY_DIR)/ascend_ops.h: csrc/include/ascend_ops.h
	@mkdir -p $(@D)
	cp $< $@

.DEFAULT_GOAL := library
.PHONY: library
library: $(LIBRARY) $(LIBRARY_DIR)/ascend_ops.h

-include $(LIBRARY_OBJECTS:.o=.d)
