'' L'' u8'' ''' 
L'open
u8"open
xL'a' LR'a' u88"a" '\''
