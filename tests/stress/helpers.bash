load ../system/helpers
load ../system/managed/helpers
load ../system/faults/helpers

setup_file() {
    faults_host
}
