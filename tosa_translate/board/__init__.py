"""From a graph that an Ethos-U takes to the files for a board, checked before they are written.

vela_process    runs Vela, and `vela_reports` reads what it says of cycles and memory
vela_config     gives it the user's .ini file in the one form that it reads right
placing         gives Vela's inputs and outputs the model's names, types and scales again
kept_state      makes the command stream carry the model's variables from run to run
builds          are all that for one run of Vela, with the memory that it needs
budget          holds a build against --sram and --flash
checking        executes a build in the simulator; `culprit` finds the operator that went wrong
micro_file      writes the .tflite, and `c_files` the C
board_summary   tells the user, and `html_report` draws the `layer_costs`
deployment      puts these together, for one of the `orders`
"""
