"""usage: pam_account.py SERVICE USER

Asks PAM's account stack, as systemd does before it starts a user's manager. Prints the answer.
"""
import ctypes
import sys

pam = ctypes.CDLL("libpam.so.0")
pam.pam_strerror.restype = ctypes.c_char_p

PAM_CONV_ERR = 19
PAM_SILENT = 0x8000
refuse_to_talk = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: PAM_CONV_ERR)
conversation = (ctypes.c_void_p * 2)(ctypes.cast(refuse_to_talk, ctypes.c_void_p), None)
handle = ctypes.c_void_p()

service, user = (word.encode() for word in sys.argv[1:])
status = pam.pam_start(service, user, conversation, ctypes.byref(handle))
status = status or pam.pam_acct_mgmt(handle, PAM_SILENT)
print(pam.pam_strerror(handle, status).decode())
pam.pam_end(handle, status)
sys.exit(status)
