/* Wine 8.0 aborts in PdhEnumObjectsW. This library has no performance counters, like a Windows with them switched off. */
#define FAILS(name) __declspec(dllexport) long name(void) { return 1; }

FAILS(PdhAddEnglishCounterW)
FAILS(PdhCloseQuery)
FAILS(PdhCollectQueryData)
FAILS(PdhEnumObjectsW)
FAILS(PdhGetFormattedCounterValue)
FAILS(PdhOpenQueryW)
FAILS(PdhRemoveCounter)
