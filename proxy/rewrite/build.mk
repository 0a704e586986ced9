PROXY_LIBS += -lz
